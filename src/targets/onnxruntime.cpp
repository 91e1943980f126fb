// ONNX Runtime's CPU provider: uint8 activations, and int8 weights that are symmetric and scaled for each filter.
#include "runtime/trace.hpp"
#include "targets/target.hpp"
#include "transform/rewrites.hpp"

namespace detquant {
namespace {

/// The symmetric kernels take depthwise channels in sixteens, and others in eights.
void pad_for_symmetric_kernels(Graph& graph, const Shapes& shapes) {
  pad_channels(graph, shapes, {.depthwise = 16, .dense = 8});
}

NameSet fused_weights(const Graph& graph, const Tensors& /*sample*/) {
  NameSet weights;
  for (const Node& node : as_optimised(graph).nodes) {
    if (node.op == "QLinearConv") weights.insert(node.inputs[3]);
  }
  return weights;
}

}  // namespace

TargetRules onnxruntime_target() {
  return {
      .name = "ONNX Runtime",
      .float_rewrites = {fold_focus, gather_shuffles, split_convolutions, pad_for_symmetric_kernels, merge_gathers},
      .final_rewrites = {gather_upsampling, unroll_softmax},
      .fewest_input_channels = 4,
      .pairs = {safe_pair_sum},
      // Measured on one AVX2 core.
      .integer_times = {.dense = 1. / 60, .depthwise = 1. / 10, .swish = 0.65, .other = 0.3},
      .float_times = {.dense = 1. / 35, .depthwise = 1. / 15, .swish = 0.75, .other = 0.3},
      .gate_time = 0.4,
      .conversion_time = 0.75,
      .integer_layers = fused_weights,
  };
}

}  // namespace detquant
