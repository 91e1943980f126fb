// LiteRT: int8 activations with a zero point, and symmetric int8 weights. Each operator gives integers, and those that
// only move them keep their scale.

#include "graph/operators.hpp"
#include "passes/speed/speed.hpp"
#include "passes/storage/storage.hpp"
#include "passes/write_model.hpp"
#include "targets/litert/nms.hpp"
#include "targets/target.hpp"

namespace detquant {
namespace {

void check_litert_options(const QuantizeOptions& options) {
  if (options.precision == Precision::fp16)
    fail("--precision fp16 writes ONNX. For LiteRT, `convert` the float model: its GPU delegate computes in FP16");
}

void convert_once(const Graph& graph, const Tensors& sample, const Engine& /*engine*/) {
  Warnings said_later;
  convert_to_tflite(graph, sample, said_later);
}

/// Roughly as measured with XNNPACK on one AVX-512 core without VNNI, where int8 multiplies slower than float.
constexpr Costs litert_costs{.integer = {.dense = 1. / 22, .depthwise = 1. / 5, .swish = 0.9, .other = 0.25},
                             .floating = {.dense = 1. / 29, .depthwise = 1. / 7, .swish = 1.2, .other = 0.5},
                             .gate = 0.5,
                             .conversion = 0.4};

}  // namespace

TargetSpec litert_target() {
  const Recipe recipe{
      .rules = {.placement = QdqPlacement::around_all,
                .fewest_input_channels = 4,
                .costs = litert_costs,
                // Many NPUs lack them, so only a fallback uses them unasked.
                .has_int16 = true,
                .symmetric_int16 = true},
      .float_passes = {widen_conv1d, fold_relu_affine, fold_focus, gather_shuffles, dissolve_shuffles,
                       split_convolutions},
      .final_passes = {fold_norm_gains, sign_weights, sign_activations},
  };
  return {.id = Target::litert,
          .title = "LiteRT",
          .runtime = Runtime::litert,
          .requirement = litert_requirement,
          .recipe = recipe,
          .writes_tflite = true,
          .integer_io = DType::int8,
          .exporting = {.check_nms = check_fixed_nms, .add_nms = add_fixed_nms, .ranks_for_batch = false},
          .check_options = check_litert_options,
          .check_operators = convert_once};
}

}  // namespace detquant
