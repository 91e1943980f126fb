#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "core/tensor.hpp"

namespace detquant {

/// An integer type for quantized values. One with fewer bits than a byte is stored in a byte.
struct QType {
  int bits = 8;
  bool is_signed = false;

  constexpr int min() const { return is_signed ? -(1 << (bits - 1)) : 0; }
  constexpr int max() const { return min() + (1 << bits) - 1; }
  /// The zero point of symmetric quantization.
  constexpr int middle() const { return min() + (1 << (bits - 1)); }
  constexpr DType storage() const {
    if (bits > 8) return is_signed ? DType::int16 : DType::uint16;
    return is_signed ? DType::int8 : DType::uint8;
  }

  bool operator==(const QType&) const = default;
};

/// The types that 8-bit kernels take.
constexpr QType quint8{8, false};
constexpr QType qint8{8, true};
/// Those of activations with 16 bits, which go with 8-bit weights.
constexpr QType quint16{16, false};
constexpr QType qint16{16, true};

/// The one that fills an integer type of 8 or 16 bits. For any other type it is uint8's.
constexpr QType qtype_of(DType dtype) {
  return {dtype == DType::int16 || dtype == DType::uint16 ? 16 : 8, dtype == DType::int8 || dtype == DType::int16};
}

/// A quantized value q stands for (q - zero_point) * scale.
struct QParams {
  float scale = 1;
  int zero_point = 0;

  bool operator==(const QParams&) const = default;
};

/// uint16 has this many values for each of uint8's.
constexpr int int16_refinement = 256;

/// uint16's parameters for the range of uint8's. Finer ones would gain nothing, and coarser ones lose on Qualcomm's
/// NPU, whose lowest bits are noise. Symmetric ones, which TFLite needs, give a bit to the sign and reach at least as
/// far.
constexpr QParams with_16_bits(QParams qparams, bool symmetric) {
  if (symmetric) return {2 * qparams.scale / int16_refinement, quint16.middle()};
  return {qparams.scale / int16_refinement, qparams.zero_point * int16_refinement};
}

/// The lowest and the highest of the values, and 0. Infinite and huge values, as from a mask or an Exp that overflows,
/// are left out: they saturate, and validation judges the result.
inline std::ranges::minmax_result<float> span_to_cover(std::span<const float> values) {
  constexpr float largest = 0x1p100F;  // Far enough below FLT_MAX for a widened range to stay finite.
  std::ranges::minmax_result<float> span{0, 0};
  for (const float value : values) {
    if (std::abs(value) < largest) span = {std::min(span.min, value), std::max(span.max, value)};
  }
  return span;
}

}  // namespace detquant
