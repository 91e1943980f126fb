#pragma once

#include "graph/graph.hpp"
#include "graph/shapes.hpp"

namespace detquant {

// Passes that change how a graph is written, and none of its values.

/// An unsigned type becomes the signed one, with each value and zero point lower by half its range.
void sign_activations(Graph& graph);
void sign_weights(Graph& graph);

/// A layer's int8 weights become floats behind a Q.
void widen_weights(Graph& graph);
/// Its int32 bias becomes a float one.
void widen_biases(Graph& graph);

void widen_depthwise_kernels(Graph& graph);
void requantize_swish_logits(Graph& graph, const Shapes& shapes);
void spell_remainders(Graph& graph);
/// For graphs whose shapes are fixed.
void spell_grid_sample(Graph& graph, const Shapes& shapes);
void spell_layer_norm(Graph& graph, const Shapes& shapes);
void simplify_node_names(Graph& graph);

/// Each value that it gives is one of those of its first input, or of any input of a Concat.
bool picks_values(const Node& node);

void drop_rounding_after_moves(Graph& graph, const Shapes& shapes);

}  // namespace detquant
