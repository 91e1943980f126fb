#include "diagnose/layers/mapping.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "graph/permute.hpp"
#include "metrics/distance.hpp"

namespace detquant {
namespace {

constexpr std::size_t elements_sampled = 8192;  ///< Many pairs of tensors are compared, so each is sampled.
constexpr std::size_t pixels_sampled = 192;     ///< Fewer, since every pair of channels may be compared.
constexpr std::int64_t fewest_pixels = 16;      ///< With fewer, a line fits any two channels.
/// A share of a channel's variance. A line explains more than this of a copy that was rounded to 8 bits.
constexpr double alike_share = 0.98;
constexpr std::size_t highest_permuted_rank = 5;  ///< Every order of the axes is tried: 120 at this rank.

bool same_pixels(const Shape& one, const Shape& other) {
  return one.size() == 4 && other.size() == 4 && one[0] == other[0] && one[2] == other[2] && one[3] == other[3];
}

std::span<const float> plane_of(const Tensor& map, std::int64_t channel, std::int64_t image = 0) {
  const std::int64_t area = map.shape()[2] * map.shape()[3];
  return map.values<float>().subspan((image * map.shape()[1] + channel) * area, area);
}

/// A copy of `base` with channels of `from`, each with a gain and an offset.
template <typename Move>
Tensor with_channels(const Tensor& base, const Tensor& from, const Mapping& mapping, Move move) {
  Tensor result(base.shape(), base.floats());
  const std::int64_t area = base.shape()[2] * base.shape()[3];
  for (std::int64_t image = 0; image < base.shape()[0]; ++image) {
    for (std::int64_t index = 0; index < std::ssize(mapping.channels); ++index) {
      if (!mapping.channels[index].source) continue;
      const auto [read, written, gain, offset] = move(index, mapping.channels[index]);
      std::ranges::transform(plane_of(from, read, image),
                             &result.writable<float>()[(image * base.shape()[1] + written) * area],
                             [gain = gain, offset = offset](float value) { return gain * value + offset; });
    }
  }
  return result;
}

/// Some pixels of a channel, less their mean.
struct CentredPixels {
  std::vector<float> values;
  double mean = 0;
  double squares = 0;

  CentredPixels(std::span<const float> plane, std::size_t step) {
    for (std::size_t index = 0; index < plane.size(); index += step) values.push_back(plane[index]);
    mean = std::accumulate(values.begin(), values.end(), 0.0) / values.size();
    for (float& value : values) value -= static_cast<float>(mean);
    squares = times(*this);
  }

  double times(const CentredPixels& other) const {
    return std::transform_reduce(values.begin(), values.end(), other.values.begin(), 0.F);
  }
  bool varies() const { return squares > 1e-10 * mean * mean * values.size() && squares > 0; }
  /// The share of the other's variance that a line through this explains.
  double explains(const CentredPixels& other) const {
    return varies() && other.varies() ? std::fmax(0, std::pow(times(other), 2) / (squares * other.squares)) : 0;
  }
};

/// After max pooling, many pixels have a channel's top value without any clipping: the source is flat there too.
bool shares_plateau(std::span<const float> own, std::span<const float> wanted, float top) {
  constexpr float most_spread = 0.1F;  // Of the channel's range. Rounding merges only values that are far closer.
  std::vector<float> there;
  for (std::size_t index = 0; index < own.size(); ++index) {
    if (own[index] == top) there.push_back(wanted[index]);
  }
  const auto spread = [](std::span<const float> values) { return std::ranges::max(values) - std::ranges::min(values); };
  return there.size() > 1 && spread(there) < most_spread * spread(wanted);
}

/// The pixels of two channels where the first is not at an end of its range. Clipped values would flatten a line. A
/// range that ends at 0 is a Relu's, and that bend is what tells its result from its input.
std::pair<CentredPixels, CentredPixels> unclipped(std::span<const float> own, std::span<const float> wanted,
                                                  std::size_t step) {
  const auto [low, high] = std::ranges::minmax(own);
  const bool top_is_clipped = !shares_plateau(own, wanted, high);
  std::vector<float> ours;
  std::vector<float> theirs;
  for (std::size_t index = 0; index < own.size(); index += step) {
    if ((own[index] == low && low != 0) || (own[index] == high && top_is_clipped)) continue;
    ours.push_back(own[index]);
    theirs.push_back(wanted[index]);
  }
  if (std::ssize(ours) < fewest_pixels) return {{own, step}, {wanted, step}};
  return {{ours, 1}, {theirs, 1}};
}

std::vector<CentredPixels> sample_channels(const Tensor& map) {
  const std::size_t step = sampling_step(map.shape()[2] * map.shape()[3], pixels_sampled);
  std::vector<CentredPixels> channels;
  for (std::int64_t channel = 0; channel < map.shape()[1]; ++channel)
    channels.emplace_back(plane_of(map, channel), step);
  return channels;
}

}  // namespace

bool Mapping::suits(const Shape& own, const Shape& wanted) const {
  if (!axes.empty()) return own.size() == axes.size() && permuted(own, axes) == wanted;
  if (channels.empty()) return element_count(own) == element_count(wanted);
  return same_pixels(own, wanted) && own[1] == std::ssize(channels) &&
         std::ranges::all_of(channels, [&](const Channel& channel) { return channel.source < wanted[1]; });
}

bool Mapping::reorders() const {
  for (std::int64_t index = 0; index < std::ssize(channels); ++index) {
    if (channels[index].source.value_or(index) != index) return true;
  }
  return false;
}

Tensor Mapping::to_source(const Tensor& own, const Tensor& wanted) const {
  if (channels.empty()) return axes.empty() ? own.reshaped(wanted.shape()) : permuted(own, axes);
  return with_channels(wanted, own, *this, [](std::int64_t index, const Channel& channel) {
    return std::tuple(index, *channel.source, 1 / channel.gain, -channel.offset / channel.gain);
  });
}

Tensor Mapping::to_converted(const Tensor& wanted, const Tensor& own) const {
  if (!channels.empty()) {
    return with_channels(own, wanted, *this, [](std::int64_t index, const Channel& channel) {
      return std::tuple(*channel.source, index, channel.gain, channel.offset);
    });
  }
  if (axes.empty()) return wanted.reshaped(own.shape());
  return permuted(wanted, places_of(axes));
}

std::optional<Likeness> liken_plainly(const Tensor& own, const Tensor& wanted) {
  if (own.size() != wanted.size()) return std::nullopt;
  const auto error_of = [&](const Tensor& tensor) {
    return relative_error(tensor.values<float>(), wanted.values<float>(), sampling_step(own.size(), elements_sampled));
  };
  Likeness best{.error = error_of(own)};
  if (own.shape() == wanted.shape() || own.shape().size() > highest_permuted_rank) return best;
  Ints axes(own.shape().size());
  std::iota(axes.begin(), axes.end(), 0);
  while (best.error > 0 && std::ranges::next_permutation(axes).found) {
    if (permuted(own.shape(), axes) != wanted.shape()) continue;
    if (const double error = error_of(permuted(own, axes)); error < best.error) best = {{.axes = axes}, error};
  }
  return best;
}

std::optional<Likeness> liken_by_channel(const Tensor& own, const Tensor& wanted, bool search) {
  if (!same_pixels(own.shape(), wanted.shape()) || own.shape()[2] * own.shape()[3] < fewest_pixels) return std::nullopt;
  if (!search && own.shape() != wanted.shape()) return std::nullopt;
  const std::vector<CentredPixels> ours = sample_channels(own);
  const std::vector<CentredPixels> theirs = sample_channels(wanted);
  Likeness likeness{{.channels = std::vector<Mapping::Channel>(ours.size())}};
  std::vector<double> unexplained;
  std::size_t next = 0;
  for (std::size_t index = 0; index < ours.size(); ++index) {
    if (!search) next = index;
    // Channels mostly come in runs, so the one after the last match is tried first.
    std::pair best{ours[index].explains(theirs[next]), next};
    for (std::size_t other = 0; search && ours[index].varies() && best.first < alike_share && other < theirs.size();
         ++other)
      best = std::max(best, {ours[index].explains(theirs[other]), other});
    if (best.first < alike_share && (!search || best.first > 0.5)) {
      const std::span<const float> plane = plane_of(own, index);
      const auto [inner, other] =
          unclipped(plane, plane_of(wanted, best.second), sampling_step(plane.size(), pixels_sampled));
      best.first = std::max(best.first, inner.explains(other));
    }
    next = (best.second + 1) % theirs.size();
    if (best.first > 0.5 || !search) likeness.mapping.channels[index].source = best.second;
    if (ours[index].varies() || (!search && theirs[index].varies())) unexplained.push_back(1 - best.first);
  }
  if (unexplained.empty()) return std::nullopt;
  // Drop the worst tenth: nearly dead channels hold only rounding noise.
  std::ranges::sort(unexplained);
  unexplained.resize(unexplained.size() - unexplained.size() / 10);
  likeness.error =
      std::sqrt(std::fmax(0, std::accumulate(unexplained.begin(), unexplained.end(), 0.0)) / unexplained.size());
  return likeness;
}

void refine(Mapping& mapping, const Tensor& own, const Tensor& wanted) {
  for (std::int64_t index = 0; index < std::ssize(mapping.channels); ++index) {
    Mapping::Channel& channel = mapping.channels[index];
    if (!channel.source) continue;
    const auto [ours, theirs] = unclipped(plane_of(own, index), plane_of(wanted, *channel.source), 1);
    const double gain = ours.times(theirs) / theirs.squares;
    channel = ours.explains(theirs) > 0.5 ? Mapping::Channel{channel.source, static_cast<float>(gain),
                                                             static_cast<float>(ours.mean - gain * theirs.mean)}
                                          : Mapping::Channel{};
  }
}

}  // namespace detquant
