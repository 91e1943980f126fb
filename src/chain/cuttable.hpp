#pragma once

#include <functional>

#include "graph/links.hpp"
#include "graph/shapes.hpp"

namespace detquant {

/// A graph that is ready to be cut: it knows which tensors vary, and what type each has.
class Cuttable {
 public:
  /// `trace` runs the graph, and is called only if inference falls short.
  Cuttable(Graph source, std::function<Shapes()> trace);

  const Graph& graph() const { return graph_; }

  /// The tensors that these names stand for. A node's name stands for its outputs. Fails with the nearest names.
  Names resolve(const Names& names) const;

  /// Repeats the Q/DQ pair next to each of these tensors on its other side, so that both parts of a cut keep the scale.
  void round_on_both_sides(const Names& tensors);

  /// It depends on the values of the inputs. Each part gets its own copy of what does not.
  bool varies(const std::string& tensor) const { return varying_.contains(tensor); }

  /// The part that computes `outputs` from `inputs`, with their types and the source's metadata.
  Graph part(const Names& inputs, const Names& outputs) const;

 private:
  Value type_of(const std::string& tensor) const;
  void fold_shapes();
  void find_varying();

  Graph graph_;
  std::function<Shapes()> trace_;
  std::map<std::string, Value> inferred_;
  mutable std::optional<Shapes> traced_;
  NameSet varying_;
};

}  // namespace detquant
