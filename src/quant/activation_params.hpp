#pragma once

#include <algorithm>
#include <vector>

#include "core/qparams.hpp"

namespace detquant {

/// How an activation is quantized: q in channel c stands for (q - zero_points[c]) * scales[c].
///
/// Integer operators take one scale and one zero point for a tensor, so they are told `qparams`, and see each channel
/// divided by its equalization scale. That costs nothing as long as those scales pass unchanged through each operator,
/// since the linear layers at both ends take them into their weights.
struct ActivationParams {
  QType type;
  QParams qparams;
  std::vector<float> scales;  ///< None for a tensor that stays in float.
  std::vector<int> zero_points;

  static ActivationParams per_tensor(QType type, QParams qparams, std::size_t channels) {
    return {type, qparams, std::vector(channels, qparams.scale), std::vector(channels, qparams.zero_point)};
  }

  /// For a tensor that stays in float inside a kernel. Only the ratios of its scales mean anything, and they are so
  /// fine that they set no floor under the weights' scales.
  static ActivationParams inside_kernel(QType type, std::size_t channels) {
    return per_tensor(type, {0x1p-16F, 0}, channels);
  }

  bool has_one_zero_point() const {
    return std::ranges::count(zero_points, qparams.zero_point) == std::ssize(zero_points);
  }
  /// `qparams` are true for every channel.
  bool is_per_tensor() const {
    return has_one_zero_point() && std::ranges::count(scales, qparams.scale) == std::ssize(scales);
  }
};

}  // namespace detquant
