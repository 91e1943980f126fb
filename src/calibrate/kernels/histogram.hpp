#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace detquant {

/// Bins have fixed, logarithmic edges, so one pass fills them with no range known ahead: eight to an octave, from
/// 2^-20 to 2^20 on each side of zero, in rising order. The two in the middle take all that is smaller.
struct Histogram {
  static constexpr std::size_t side_bins = 320;
  static constexpr std::size_t bins = 2 * side_bins;

  std::array<float, bins> counts{};
  std::array<float, bins> weights{};  ///< Sums of squared gradients.
  float low = 0;
  float high = 0;

  /// `gradients` is empty or as long as `values`. Returns false if a value is not finite.
  bool add(std::span<const float> values, std::span<const float> gradients);

  /// A bin's middle, within the values seen.
  float centre(std::size_t bin) const;
};

}  // namespace detquant
