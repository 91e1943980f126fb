#include "calibrate/sampled_outputs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace detquant {
namespace {

/// Least squares needs many more rows than unknowns, or it fits their noise.
constexpr std::int64_t places_for_each_weight = 16;
/// Enough to reach the rare places that hold objects, and few enough for the Gram matrix to stay quick.
constexpr std::int64_t fewest_places = 8000;
constexpr std::int64_t most_places = 16000;
/// A transformer has fewer rows that hold no object, and its fit stays closer to the trained weights.
constexpr std::int64_t fewest_rows = 3000;

/// Each place's chance of being drawn: at most 1, and about `count` in all.
std::vector<float> chances(const Shape& shape, std::span<const float> gradients, std::size_t count) {
  const std::size_t area = shape[2] * shape[3];
  std::vector<float> shares(shape[0] * area);
  for (std::size_t plane = 0; plane * area < gradients.size(); ++plane) {
    float* image = &shares[plane / shape[1] * area];
    for (std::size_t at = 0; at < area; ++at) image[at] += gradients[plane * area + at] * gradients[plane * area + at];
  }
  const double mean = std::accumulate(shares.begin(), shares.end(), 0.0) / shares.size();

  for (float& share : shares) share = std::isnormal(mean) ? static_cast<float>(1 + share / mean) : 1;
  // What the certain places cannot take goes to the others.
  for (int round = 0; round < 4; ++round) {
    const auto gain = static_cast<float>(count / std::accumulate(shares.begin(), shares.end(), 0.0));
    for (float& share : shares) share = std::min(1.F, share * gain);
  }
  return shares;
}

}  // namespace

std::size_t places_wanted(const LinearView& layer) {
  return std::clamp(places_for_each_weight * layer.geometry.filter_size(),
                    layer.has_channels_last ? fewest_rows : fewest_places, most_places);
}

SampledOutputs sample_outputs(const Tensor& outputs, std::span<const float> gradients, std::size_t count,
                              Random& random, ActivationCache& cache) {
  const Shape& shape = outputs.shape();
  SampledOutputs sampled;
  std::int32_t place = 0;
  for (const float chance : chances(shape, gradients, count)) {
    if (random.unit() < chance) sampled.places.push_back(place);
    ++place;
  }
  const std::int64_t area = shape[2] * shape[3];
  std::vector<std::int64_t> offsets(sampled.places.size());
  std::ranges::transform(sampled.places, offsets.begin(),
                         [&](std::int64_t at) { return at / area * shape[1] * area + at % area; });
  Tensor values(DType::int16, {shape[1], std::ssize(offsets)});
  std::int16_t* out = values.writable<std::int16_t>().data();
  std::vector<float> row(offsets.size());
  for (std::int64_t filter = 0; filter < shape[1]; ++filter) {
    const float* plane = &outputs.values<float>()[filter * area];
    float largest = 1e-20F;
    for (std::size_t at = 0; at < row.size(); ++at) largest = std::max(largest, std::abs(row[at] = plane[offsets[at]]));
    sampled.scales.push_back(largest / INT16_MAX);
    const float gain = INT16_MAX / largest;
    for (const float value : row) *out++ = static_cast<std::int16_t>(value * gain + std::copysign(0.49F, value));
  }
  sampled.values = cache.keep(values);
  return sampled;
}

}  // namespace detquant
