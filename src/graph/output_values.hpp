#pragma once

#include "core/qparams.hpp"
#include "graph/graph.hpp"

namespace detquant {

/// Dequantizes those outputs of a graph that are quantized.
class OutputValues {
 public:
  explicit OutputValues(const Graph& graph);

  Tensors of(Tensors outputs) const;

 private:
  std::map<std::string, QParams> qparams_;
};

}  // namespace detquant
