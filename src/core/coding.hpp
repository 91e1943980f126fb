#pragma once

#include <algorithm>
#include <cmath>
#include <span>

namespace detquant {

/// An 8-bit code stands for (code - zero) * scale.
struct Coding {
  float scale = 1;
  int zero = 0;

  bool operator==(const Coding&) const = default;
};

/// What codes for these values must cover, which includes 0. No scale covers an infinity, as of a mask or an Exp that
/// overflows, or leaves a margin above a value next to it. Those saturate, and the check judges the result.
inline std::ranges::minmax_result<float> span_to_cover(std::span<const float> values) {
  constexpr float largest = 0x1p100F;
  std::ranges::minmax_result<float> span{0, 0};
  for (const float value : values) {
    if (std::abs(value) < largest) span = {std::min(span.min, value), std::max(span.max, value)};
  }
  return span;
}

}  // namespace detquant
