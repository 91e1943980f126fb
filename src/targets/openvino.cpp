// OpenVINO's CPU plugin: uint8 activations and int8 weights. A convolution gives floats, and the activation, a factor
// for each channel and the rounding after it run as one pass.
#include "runtime/openvino.hpp"
#include "targets/target.hpp"
#include "transform/qdq_forms.hpp"
#include "transform/rewrites.hpp"

namespace detquant {
namespace {

NameSet integer_convolutions(const Graph& graph, const Tensors& sample) {
  NameSet names;
  for (const OpenVinoNode& node : profile_on_openvino(graph, sample)) {
    if (!node.integer || (!node.op.ends_with("Convolution") && node.op != "FullyConnected")) continue;
    names.insert(node.name.substr(0, node.name.rfind("/WithoutBiases")));
  }
  return names;
}

}  // namespace

TargetRules openvino_target() {
  // Its kernels pad the channels of each tap.
  constexpr PairRule pairs{safe_pair_sum, false};
  return {
      .name = "OpenVINO",
      .runtime = Runtime::openvino,
      // Shuffles stay in float: OpenVINO 2026.5 gave wrong sums for a convolution that read gathered codes.
      .float_rewrites = {fold_focus, split_convolutions},
      .final_rewrites = {drop_rounding_after_moves, sign_weights, widen_biases, spell_hard_sigmoids},
      .style = Style::fused,
      .fuses_residuals = true,
      .free_gates = true,
      .pairs = pairs,
      .fused_pairs = pairs,
      // Rough figures for one AVX-512 core without VNNI.
      .integer_times = {.dense = 1. / 50, .depthwise = 1. / 15, .swish = 1, .other = 0.1},
      .float_times = {.dense = 1. / 35, .depthwise = 1. / 15, .swish = 0.8, .other = 0.4},
      .conversion_time = 0.2,
      .integer_layers = integer_convolutions,
  };
}

}  // namespace detquant
