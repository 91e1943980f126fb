#pragma once

#include <cstddef>

#include "graph/graph.hpp"

namespace detquant {

/// Convolutions and matrix products with trained weights. Those that only scale each channel do not count.
std::size_t count_layers(const Graph& graph);

/// Those that the runtime runs as integers, from the graph as it optimised it.
std::size_t count_integer_layers(const Graph& graph);

}  // namespace detquant
