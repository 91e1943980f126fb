#pragma once

#include "graph/graph.hpp"
#include "graph/shapes.hpp"

namespace detquant {

// Passes that keep a graph's results and make it faster. A target picks those that suit its kernels.
// `shapes` describes the graph as it comes in.

void widen_conv1d(Graph& graph, const Shapes& shapes);
void fold_relu_affine(Graph& graph);
void fold_focus(Graph& graph, const Shapes& shapes);
void gather_shuffles(Graph& graph, const Shapes& shapes);
void merge_gathers(Graph& graph, const Shapes& shapes);
/// After `gather_shuffles`.
void dissolve_shuffles(Graph& graph, const Shapes& shapes);
void split_convolutions(Graph& graph, const Shapes& shapes);
void unroll_softmax(Graph& graph, const Shapes& shapes);
void spell_hard_sigmoids(Graph& graph, const Shapes& shapes);
void spell_mish(Graph& graph, const Shapes& shapes);
void gather_upsampling(Graph& graph, const Shapes& shapes);
void fold_norm_gains(Graph& graph);
void part_sums_from_norms(Graph& graph, const Shapes& shapes);

void pad_channels(Graph& graph, const Shapes& shapes);

}  // namespace detquant
