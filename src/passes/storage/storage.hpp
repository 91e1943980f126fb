#pragma once

#include "graph/graph.hpp"
#include "graph/shapes.hpp"

namespace detquant {

// Passes of a QDQ graph that change how it stores its numbers, and none of their values.

/// uint8 becomes int8, with each value and zero point 128 lower.
void sign_activations(Graph& graph);
void sign_weights(Graph& graph);

/// A convolution's int8 weights become floats behind a Q.
void widen_weights(Graph& graph);
/// Its int32 bias becomes a float one.
void widen_biases(Graph& graph);

/// Each value that it gives is one of those of its first input, or of any input of a Concat.
bool picks_values(const Node& node);

void drop_rounding_after_moves(Graph& graph, const Shapes& shapes);

}  // namespace detquant
