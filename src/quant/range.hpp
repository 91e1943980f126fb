#pragma once

#include <algorithm>
#include <cmath>

#include "core/qparams.hpp"

namespace detquant {

/// Real values from `low` to `high`, with 0 among them.
struct Range {
  double low = 0;
  double high = 0;
};

/// Of observed values. It is never empty, since a scale must be positive.
inline Range range_around(std::ranges::minmax_result<float> span) {
  return {span.min, std::max<double>(span.max, 1e-12)};
}

// The types here are unsigned. A target that needs signed ones shifts values and zero points alike, in a pass.

/// The values that a type can hold under these parameters.
inline Range range_of(QParams qparams, QType type) {
  const double scale = qparams.scale;
  return {-qparams.zero_point * scale, (type.max() - qparams.zero_point) * scale};
}

inline int zero_point_for(Range range, QType type) {
  return static_cast<int>(std::lround(type.max() * -range.low / (range.high - range.low)));
}

/// The smallest scale that covers as much of the range as this zero point can reach.
inline float scale_for(Range range, int zero_point, QType type) {
  const int above = type.max() - zero_point;
  return static_cast<float>(std::max(zero_point > 0 ? -range.low / zero_point : 0, above > 0 ? range.high / above : 0));
}

/// The parameters that clip nothing of the range.
inline QParams covering(Range range, bool symmetric, QType type) {
  const int zero_point = symmetric ? type.middle() : zero_point_for(range, type);
  return {scale_for(range, zero_point, type), zero_point};
}

}  // namespace detquant
