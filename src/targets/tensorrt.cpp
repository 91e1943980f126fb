// TensorRT's explicit quantization: symmetric int8, float weights behind a Q and a DQ, and a float bias. A convolution
// fuses with its activation, and with a residual whose other side is quantized.
#include "targets/target.hpp"
#include "transform/qdq_forms.hpp"
#include "transform/rewrites.hpp"

namespace detquant {

TargetRules tensorrt_target() {
  return {
      .name = "TensorRT",
      .float_rewrites = {fold_focus},
      .final_rewrites = {sign_weights, sign_activations, widen_weights, widen_biases},
      .style = Style::fused,
      .symmetric = true,
      .fuses_residuals = true,
      .fewest_input_channels = 4,
      // A GPU has no such limit. But ONNX Runtime checks the model, and runs these convolutions as integers.
      .pairs = {safe_pair_sum},
      // Not measured: int8 doubles the arithmetic of FP16, and each pass over a tensor is bound by memory.
      .integer_times = {.dense = 1. / 100, .depthwise = 1. / 15, .swish = 0.1, .other = 0.2},
      .float_times = {.dense = 1. / 50, .depthwise = 1. / 10, .swish = 0.1, .other = 0.4},
      .gate_time = 0.4,
      .conversion_time = 0.4,
  };
}

}  // namespace detquant
