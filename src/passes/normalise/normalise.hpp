#pragma once

#include <map>

#include "core/qparams.hpp"
#include "graph/graph.hpp"

namespace detquant {

/// Weights as another tool quantized them: values[i] * scales[filter of i].
struct LearnedWeights {
  std::vector<int> values;  ///< Less their zero point.
  std::vector<float> scales;
};

/// The parameters of a graph's QuantizeLinear and DequantizeLinear nodes.
struct LearnedScales {
  std::map<std::string, QParams> activations;     ///< By tensor, for uint8.
  std::map<std::string, LearnedWeights> weights;  ///< By the name of the convolution's node.
};

/// The same computation in one plain form: float32, opset 13 where its operators allow, nothing left to fold, and each
/// activation written one way. Inputs, outputs and the names of the tensors that remain do not change.
/// A quantized graph loses the rounding of its activations, if it can, and `learned` gets its scales.
Graph normalise(Graph graph, LearnedScales* learned = nullptr);

/// Only raises the opset and expands QOperator nodes. The result has every activation of the normalised graph.
Graph spell_out(Graph graph);

/// Top, left, bottom and right, if the node only puts zeros around the picture.
std::optional<Ints> zero_border(const Graph& graph, const Node* node);

// The passes of `normalise`.
void expand_integer_operators(Graph& graph);
void drop_dynamic_quantization(Graph& graph);
LearnedScales drop_static_quantization(Graph& graph);
void widen_fp16(Graph& graph);
void fold_constants(Graph& graph);
void drop_identities(Graph& graph);
void fold_padding(Graph& graph);
void unify_hard_swish(Graph& graph);
void fold_affine(Graph& graph);
void lower_opset(Graph& graph);

/// The first opset with per-channel QuantizeLinear and DequantizeLinear.
constexpr std::int64_t lowest_opset = 13;

}  // namespace detquant
