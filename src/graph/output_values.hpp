#pragma once

#include "core/qparams.hpp"
#include "graph/graph.hpp"

namespace detquant {

/// Turns those outputs of a graph that are codes with a scale into the values that they stand for.
class OutputValues {
 public:
  explicit OutputValues(const Graph& graph);

  Tensors of(Tensors outputs) const;

 private:
  std::map<std::string, QParams> codings_;
};

}  // namespace detquant
