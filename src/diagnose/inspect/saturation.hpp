#pragma once

#include "graph/graph.hpp"

namespace detquant {

// Without VNNI, x86 adds two products of a byte and a weight in 16 bits that saturate.

struct Saturated {
  std::string tensor;  ///< The convolution's result, after its rounding.
  Tensor fused;        ///< As the integer kernel of this CPU makes it.
};

/// The integer convolutions with two neighbouring weights that are large enough for it.
std::size_t count_saturable(const Graph& graph);

/// Those of them whose integer kernel differs from the graph as it is written, on these values of its tensors.
std::vector<Saturated> find_saturation(const Graph& graph, const Tensors& values);

}  // namespace detquant
