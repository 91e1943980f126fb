// TensorRT's explicit quantization: symmetric int8, float weights behind a Q and a DQ, and a float bias. A convolution
// fuses with its activation function, and with a residual whose other side is quantized.

#include "graph/operators.hpp"
#include "passes/speed/speed.hpp"
#include "passes/storage/storage.hpp"
#include "targets/target.hpp"
#include "targets/tensorrt/compiler.hpp"
#include "targets/tensorrt/nms.hpp"

namespace detquant {
namespace {

void check_tensorrt_options(const QuantizeOptions& options) {
  if (options.io == Io::uint8) fail("TensorRT has only int8 with a zero point of 0, which rules out --io uint8");
}

/// Not measured: int8 doubles the arithmetic of FP16, and each pass over a tensor is bound by memory.
constexpr Costs tensorrt_costs{.integer = {.dense = 1. / 100, .depthwise = 1. / 15, .swish = 0.1, .other = 0.2},
                               .floating = {.dense = 1. / 50, .depthwise = 1. / 10, .swish = 0.1, .other = 0.4},
                               .gate = 0.4,
                               .conversion = 0.4};

}  // namespace

TargetSpec tensorrt_target(TensorRtVersion version) {
  using enum TensorRtVersion;
  const Recipe recipe{
      .rules = {.placement = QdqPlacement::after_activations,
                .symmetric = true,
                .fuses_residuals = true,
                .fewest_input_channels = 4,
                // A GPU has no such limit. But ONNX Runtime validates the model, and runs these layers as integers.
                .pairs = {safe_pair_sum},
                .costs = tensorrt_costs},
      .float_passes = {widen_conv1d, fold_relu_affine, fold_focus},
      .final_passes = {fold_norm_gains, sign_weights, sign_activations, widen_weights, widen_biases},
      // Version 8.2 is built with INT8 alone, since its trtexec could not keep FP32 beside FP16.
      .narrows_float_layers = version > v8_2,
  };
  // The plugin is deprecated since 10.12, and TensorRT for RTX lacks it.
  const bool has_plugin = version < v11;
  return {.id = Target::tensorrt,
          .version = version,
          .title = "TensorRT",
          .recipe = recipe,
          .has_channels_last = false,
          .exporting = {.check_nms = check_tensorrt_nms,
                        .add_nms = has_plugin ? add_plugin_nms : add_fixed_shape_nms,
                        .ranks_for_batch = !has_plugin,
                        .casts_pixels = true},
          .packaging_passes = version < v10 ? Passes{spell_remainders, simplify_node_names} : Passes{},
          .check_options = check_tensorrt_options,
          .compiler = tensorrt_compiler(version)};
}

}  // namespace detquant
