#pragma once

#include "graph/graph.hpp"

namespace detquant {

/// The same computation in one plain form: float32, opset 13 where its operators allow, nothing left to fold, and each
/// activation written one way. Inputs, outputs and the names of the tensors that remain do not change.
Graph normalise(Graph graph);

// Its steps.
void widen_halves(Graph& graph);
void fold_constants(Graph& graph);
void drop_identities(Graph& graph);
void fold_padding(Graph& graph);
void unify_hard_swish(Graph& graph);
void fold_affine(Graph& graph);
void lower_opset(Graph& graph);

/// Per-channel quantization needs this one.
constexpr std::int64_t lowest_opset = 13;

}  // namespace detquant
