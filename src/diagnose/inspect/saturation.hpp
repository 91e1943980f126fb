#pragma once

#include "graph/graph.hpp"

namespace detquant {

// Without VNNI, x86 adds two products of a byte and a weight in 16 bits that saturate.

struct KernelResult {
  std::string tensor;  ///< A layer's result, after its rounding.
  Tensor fused;        ///< As the runtime's integer kernel makes it.
};

/// The integer convolutions with two neighbouring weights that are large enough for it.
std::size_t count_saturable(const Graph& graph);

/// Those of them whose integer kernel differs from the graph as it is written, on these values of its tensors.
std::vector<KernelResult> find_saturation(const Graph& graph, const Tensors& values);

}  // namespace detquant
