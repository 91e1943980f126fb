#pragma once

#include <string>
#include <vector>

#include "detquant/preprocess.hpp"
#include "graph/graph.hpp"
#include "graph/links.hpp"
#include "graph/shapes.hpp"

namespace detquant {

/// What last changed the values in one column of an output.
struct Column {
  enum class Kind { raw, sigmoid, softmax, computed };
  Kind kind = Kind::computed;
  const Node* maker = nullptr;
};

/// How many columns from `first` on are of one kind.
std::int64_t run_of(const std::vector<Column>& columns, std::size_t first, Column::Kind kind);

/// Answers what a head's recogniser asks about the decode, from structure and shapes alone.
class Tail {
 public:
  Tail(const Graph& graph, const Shapes& shapes, Size input)
      : graph_(graph), shapes_(shapes), links_(graph), input_(input) {}

  const Graph& graph() const { return graph_; }
  Size input() const { return input_; }
  const Shape& shape(const std::string& tensor) const { return shapes_.at(tensor).shape; }

  /// The nodes between the learned layers and a tensor, those layers included, in the order of its parts.
  std::vector<const Node*> nodes_behind(const std::string& tensor) const;
  /// The grids of the feature maps that a tensor is made from, in the order of its parts.
  std::vector<Size> levels_behind(const std::string& tensor) const;
  /// One entry for each index along `axis`.
  std::vector<Column> columns(const std::string& tensor, std::size_t axis) const;

 private:
  std::vector<Column> columns_of_part(const Node& node, const std::string& tensor, std::size_t axis) const;

  const Graph& graph_;
  const Shapes& shapes_;
  Links links_;
  Size input_;
};

std::int64_t cell_count(const std::vector<Size>& levels);

}  // namespace detquant
