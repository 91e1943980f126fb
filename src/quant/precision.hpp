#pragma once

#include <vector>

namespace detquant {

enum class LayerPrecision {
  int8,
  int8_gated,  ///< The Swish or hard-swish after it has a scale for each channel, for one more integer operation.
  float32,
  int16,  ///< Its activations have 16 bits, and its weights 8.
  int16_gated,
  int8_hard,  ///< The Swish after it becomes a hard-swish, which saves its Sigmoid.
  int8_gated_hard,
  weight_only,  ///< It computes in float, from weights that are stored in 8 bits.
};

/// One entry for each fused op. Only those of linear layers count.
using Precisions = std::vector<LayerPrecision>;

constexpr bool is_float(LayerPrecision precision) {
  return precision == LayerPrecision::float32 || precision == LayerPrecision::weight_only;
}

constexpr bool is_gated(LayerPrecision precision) {
  return precision == LayerPrecision::int8_gated || precision == LayerPrecision::int16_gated ||
         precision == LayerPrecision::int8_gated_hard;
}

constexpr bool is_hard(LayerPrecision precision) {
  return precision == LayerPrecision::int8_hard || precision == LayerPrecision::int8_gated_hard;
}

constexpr bool is_int16(LayerPrecision precision) {
  return precision == LayerPrecision::int16 || precision == LayerPrecision::int16_gated;
}

// Each of these changes one thing about an integer layer. A float one stays as it is.

constexpr LayerPrecision with_gate(LayerPrecision precision, bool gated) {
  using enum LayerPrecision;
  if (is_float(precision)) return precision;
  if (is_int16(precision)) return gated ? int16_gated : int16;
  if (is_hard(precision)) return gated ? int8_gated_hard : int8_hard;
  return gated ? int8_gated : int8;
}

constexpr LayerPrecision with_hard_swish(LayerPrecision precision, bool hard) {
  using enum LayerPrecision;
  return is_float(precision) || is_int16(precision) ? precision
                                                    : with_gate(hard ? int8_hard : int8, is_gated(precision));
}

constexpr LayerPrecision with_bits(LayerPrecision precision, int bits) {
  using enum LayerPrecision;
  return is_float(precision) ? precision : with_gate(bits == 16 ? int16 : int8, is_gated(precision));
}

}  // namespace detquant
