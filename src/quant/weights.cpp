#include "quant/weights.hpp"

#include <algorithm>
#include <functional>

namespace detquant {
namespace {

/// Where a weight's partner depends on the CPU, each weight gets half of the limit.
int largest_weight(const ConvGeometry& geometry, QType type, PairRule pairs) {
  const bool has_two_partners = !pairs.spans_taps && geometry.groups > 1 && !geometry.depthwise() &&
                                geometry.group_channels % 2 == 1 && geometry.taps() > 1;
  return has_two_partners ? std::min(type.max(), pairs.limit / 2) : type.max();
}

}  // namespace

FloatWeights weights_for(const LinearView& layer, const ActivationParams& input) {
  const ConvGeometry& geometry = layer.geometry;
  FloatWeights scaled{Matrix<float>(geometry.filters, geometry.filter_size()), layer.bias};
  const std::span<const float> stored = layer.weights.values<float>();
  layer.for_each_weight([&](std::int64_t filter, std::int64_t column, std::int64_t place) {
    scaled.weights[filter][column] = stored[place];
  });
  for (std::int64_t filter = 0; filter < geometry.filters; ++filter) {
    const float* scales = &input.scales[layer.channel_of(filter, 0)];
    for (std::int64_t tap = 0; tap < geometry.taps(); ++tap) {
      const std::span row(scaled.weights[filter] + tap * geometry.group_channels, geometry.group_channels);
      std::transform(row.begin(), row.end(), scales, row.begin(), std::multiplies());
    }
  }
  return scaled;
}

// Depthwise kernels widen before they multiply, so they have no limit on pairs.
WeightLimits::WeightLimits(const ConvGeometry& geometry, QType type, PairRule pairs, float shared_multiplier,
                           float refinement)
    : geometry_(geometry),
      type_(type),
      weight_limit_(largest_weight(geometry, type, pairs)),
      pair_limit_(geometry.depthwise() || pairs.limit == 0 ? 2 * type.max() : pairs.limit),
      run_(pairs.spans_taps ? geometry.filter_size() : geometry.group_channels),
      may_saturate_(!geometry.depthwise() && pairs.limit == 0),
      shared_multiplier_(shared_multiplier),
      refinement_(refinement) {}

template <typename Weight>
Weight WeightLimits::partner(std::span<const Weight> weights, std::size_t index) const {
  const std::size_t within = index < run_ ? index : index % run_;
  return (within ^ 1U) < run_ ? weights[index - within + (within ^ 1U)] : Weight{0};
}

float WeightLimits::least_scale(std::span<const float> weights, std::size_t index) const {
  return std::max(std::abs(weights[index]) / static_cast<float>(weight_limit_),
                  std::abs(weights[index] + partner(weights, index)) / static_cast<float>(pair_limit_));
}

float WeightLimits::covering_scale(std::span<const float> weights) const {
  float scale = 0;
  for (std::size_t index = 0; index < weights.size(); ++index) scale = std::max(scale, least_scale(weights, index));
  return scale;
}

float WeightLimits::scale_for(std::span<const float> weights, float bias, float output_scale) const {
  if (shared_multiplier_ > 0) return shared_multiplier_ * output_scale;
  return std::max({covering_scale(weights), least_scale_for_bias(bias), output_scale * least_multiplier});
}

bool WeightLimits::allows(const Matrix<std::int16_t>& values) const {
  for (std::size_t filter = 0; filter < values.rows(); ++filter) {
    const std::span row(values[filter], values.columns());
    for (std::size_t index = 0; index < row.size(); ++index) {
      if (row[index] < type_.min() || row[index] > type_.max()) return false;
      if (weight_limit_ < type_.max() && std::abs(row[index]) > weight_limit_) return false;
      if (std::abs(row[index] + partner(row, index)) > pair_limit_) return false;
    }
  }
  return true;
}

std::int16_t WeightLimits::set(std::span<std::int16_t> values, std::size_t index, float wanted) const {
  const std::int16_t other = partner<std::int16_t>(values, index);
  const auto low = static_cast<float>(std::max(-weight_limit_, -pair_limit_ - other));
  const auto high = static_cast<float>(std::min(weight_limit_, pair_limit_ - other));
  return values[index] = static_cast<std::int16_t>(std::nearbyint(std::clamp(wanted, low, high)));
}

// ONNX Runtime runs the model while it is fitted, and computes pairs that may saturate exactly only if they are
// unsigned.
QWeights WeightLimits::blank() const {
  const std::vector<float> zeros(geometry_.filters);
  return {Matrix<std::int16_t>(geometry_.filters, geometry_.filter_size()), zeros, zeros,
          may_saturate_ ? quint8 : type_, shared_multiplier_ > 0};
}

QWeights round_to_nearest(const FloatWeights& layer, const ActivationParams& output, const WeightLimits& limits) {
  const std::size_t size = layer.weights.columns();
  QWeights rounded = limits.blank();
  rounded.bias = layer.bias;
  for (std::size_t filter = 0; filter < layer.weights.rows(); ++filter) {
    const float scale = limits.scale_for({layer.weights[filter], size}, layer.bias[filter], output.scales[filter]);
    rounded.scales[filter] = scale;
    for (std::size_t index = 0; index < size; ++index)
      limits.set({rounded.values[filter], size}, index, layer.weights[filter][index] / scale);
  }
  return rounded;
}

}  // namespace detquant
