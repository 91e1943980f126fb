// LiteRT: int8 activations with a zero point, and symmetric int8 weights. Each operator gives codes, and those that
// only move them keep their scale.
#include "targets/target.hpp"
#include "transform/qdq_forms.hpp"
#include "transform/rewrites.hpp"

namespace detquant {

TargetRules litert_target() {
  return {
      .name = "LiteRT",
      .runtime = Runtime::litert,
      .float_rewrites = {fold_focus, gather_shuffles, dissolve_shuffles, split_convolutions},
      .final_rewrites = {sign_weights, sign_activations},
      .style = Style::coded,
      .fewest_input_channels = 4,
      // Roughly as measured with XNNPACK on one AVX-512 core without VNNI, where int8 multiplies slower than float.
      .integer_times = {.dense = 1. / 22, .depthwise = 1. / 5, .swish = 0.9, .other = 0.25},
      .float_times = {.dense = 1. / 29, .depthwise = 1. / 7, .swish = 1.2, .other = 0.5},
      .gate_time = 0.5,
      .conversion_time = 0.4,
  };
}

}  // namespace detquant
