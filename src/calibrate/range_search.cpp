#include "calibrate/range_search.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace detquant {
namespace {

/// For a channel that was 0 throughout, since a scale must be positive.
constexpr float smallest_scale = 1e-12F;
/// No outlier has been seen further above the range that suited its tensor.
constexpr int most_octaves = 12;
/// Half an octave, and three times half of that. The error hardly changes within the last.
constexpr std::array finer_ratios{1.41421F, 1.18921F, 1.09051F, 1.04427F};
/// For 8 bits. They lie closer near 0, since most tensors follow an activation function that gives little below it.
constexpr std::array rough_zero_points{0, 8, 20, 40, 64, 96, 128, 160, 200};
/// Together they span the widest gap between those.
constexpr std::array zero_point_moves{16, 8, 4, 2, 1};

int from_8_bits(int count, QType type) { return count * (type.max() + 1) / (quint8.max() + 1); }

/// The first of those with the least error, over all groups.
int best_zero_point(const std::vector<ChannelGroup>& groups, const std::vector<int>& candidates, const auto& error_of) {
  std::pair best(std::numeric_limits<double>::infinity(), candidates.front());
  for (const int zero_point : candidates) {
    double total = 0;
    for (const ChannelGroup& group : groups) total += error_of(group, zero_point);
    if (total < best.first) best = {total, zero_point};
  }
  return best.second;
}

}  // namespace

float covering_scale(const ChannelGroup& channels, int zero_point, QType type) {
  float scale = smallest_scale;
  for (const SearchedChannel& channel : channels)
    scale = std::max(scale, channel.sensitivity->covering_scale(zero_point, type) / channel.equalization);
  return scale;
}

// Down by octaves from the scale that clips nothing, and then closer in.
BestScale best_scale(const ChannelGroup& channels, int zero_point, QType type) {
  float scale = covering_scale(channels, zero_point, type);
  const auto error_at = [&](float shared) {
    double total = 0;
    for (const SearchedChannel& channel : channels)
      total += channel.sensitivity->error({shared * channel.equalization, zero_point}, type);
    return total;
  };
  BestScale best{scale, error_at(scale)};
  const auto attempt = [&](float other) {
    const double error = error_at(other);
    if (error < best.error) best = {other, error};
    return error;
  };
  for (int octave = 0; octave < most_octaves; ++octave) {
    const double error = attempt(scale /= 2);
    if (!(error < 2 * best.error)) break;
  }
  for (const float ratio : finer_ratios) {
    const float centre = best.scale;
    attempt(centre / ratio);
    if (best.scale == centre) attempt(centre * ratio);
  }
  return best;
}

int estimate_zero_point(const std::vector<ChannelGroup>& groups, QType type) {
  std::vector<int> candidates;
  for (const int zero_point : rough_zero_points) candidates.push_back(from_8_bits(zero_point, type));
  return best_zero_point(groups, candidates, [&](const ChannelGroup& group, int zero_point) {
    ChannelGroup together;
    double total = 0;
    for (const SearchedChannel& channel : group) {
      if (channel.is_free) {
        total += best_scale({channel}, zero_point, type).error;
      } else {
        together.push_back(channel);
      }
    }
    return total + best_scale(together, zero_point, type).error;
  });
}

int refine_zero_point(const std::vector<ChannelGroup>& groups, int estimate, QType type) {
  for (const int move : zero_point_moves) {
    const auto moved = [&](int by) { return std::clamp(estimate + from_8_bits(by, type), 0, type.max() - 1); };
    estimate = best_zero_point(
        groups, {estimate, moved(-move), moved(move)},
        [&](const ChannelGroup& group, int zero_point) { return best_scale(group, zero_point, type).error; });
  }
  return estimate;
}

QParams best_qparams(const TensorSensitivity& tensor, bool symmetric, QType type) {
  std::vector<ChannelGroup> groups(1);
  for (const auto& channel : tensor) groups[0].push_back({channel.get()});
  const int zero_point = symmetric ? type.middle() : refine_zero_point(groups, estimate_zero_point(groups, type), type);
  return {best_scale(groups[0], zero_point, type).scale, zero_point};
}

}  // namespace detquant
