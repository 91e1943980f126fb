// OpenVINO's CPU plugin: uint8 activations and int8 weights. A convolution gives floats, and the activation function, a
// factor for each channel and the rounding after it run as one pass.

#include "runtime/openvino.hpp"
#include "graph/operators.hpp"
#include "passes/speed/speed.hpp"
#include "passes/storage/storage.hpp"
#include "runtime/session.hpp"
#include "targets/target.hpp"

namespace detquant {
namespace {

NameSet integer_convolutions(const Graph& graph, const Tensors& sample) {
  NameSet names;
  for (const OpenVinoNode& node : profile_on_openvino(graph, sample)) {
    const bool is_layer = node.op.ends_with("onvolution") || node.op == "FullyConnected" || node.op == "MatMul";
    if (!node.integer || !is_layer) continue;
    names.insert(node.name.substr(0, node.name.rfind("/WithoutBiases")));
  }
  return names;
}

void load_on_openvino(const Graph& graph, const Tensors& /*sample*/, const Engine& engine) {
  if (engine.runtime == Runtime::openvino) Session(graph, {.engine = engine});
}

/// Its kernels pad the channels of each tap, but for grouped convolutions on AVX2.
constexpr PairRule openvino_pairs{safe_pair_sum, false};

/// Rough figures for one AVX-512 core without VNNI.
constexpr Costs openvino_costs{.integer = {.dense = 1. / 50, .depthwise = 1. / 15, .swish = 1, .other = 0.1},
                               .floating = {.dense = 1. / 35, .depthwise = 1. / 15, .swish = 0.8, .other = 0.4},
                               .conversion = 0.2};

}  // namespace

TargetSpec openvino_target() {
  const Recipe recipe{
      .rules = {.placement = QdqPlacement::after_activations,
                .has_weight_only = true,
                .fuses_residuals = true,
                .free_gates = true,
                .pairs = openvino_pairs,
                .fused_pairs = openvino_pairs,
                .costs = openvino_costs},
      // Shuffles stay in float: OpenVINO 2026.5 gave wrong sums for a convolution that read gathered integers.
      .float_passes = {widen_conv1d, fold_relu_affine, fold_focus, split_convolutions},
      .final_passes = {fold_norm_gains, drop_rounding_after_moves, sign_weights, widen_biases, spell_hard_sigmoids},
      .integer_layers = integer_convolutions,
  };
  return {.id = Target::openvino,
          .title = "OpenVINO",
          .runtime = Runtime::openvino,
          .requirement = "openvino",
          .recipe = recipe,
          .has_channels_last = false,
          .check_operators = load_on_openvino};
}

}  // namespace detquant
