#include "quantize/filters.hpp"

namespace detquant {

Filters filters_on_codes(const Body& body, const Step& conv, const Encoding& input) {
  const ConvGeometry geometry = conv_geometry(*conv.node, body.shapes);
  Filters filters{geometry, Matrix<float>(geometry.filters, geometry.filter_size()), conv_bias(body.graph, *conv.node)};
  const float* weight = body.graph.constants.at(conv.node->inputs[1]).values<float>().data();
  for (std::int64_t filter = 0; filter < geometry.filters; ++filter) {
    const float* steps = &input.steps[filter / geometry.group_filters() * geometry.group_channels];
    for (std::int64_t channel = 0; channel < geometry.group_channels; ++channel) {
      for (std::int64_t tap = 0; tap < geometry.taps(); ++tap)
        filters.weights[filter][tap * geometry.group_channels + channel] = *weight++ * steps[channel];
    }
  }
  return filters;
}

// Depthwise kernels widen before they multiply, so they have no limit on pairs.
CodeLimits::CodeLimits(const ConvGeometry& geometry, PairRule pairs)
    : pair_limit_(geometry.depthwise() || pairs.limit == 0 ? 2 * top_weight : pairs.limit),
      run_(pairs.spans_taps ? geometry.filter_size() : geometry.group_channels),
      may_saturate_(!geometry.depthwise() && pairs.limit == 0) {}

template <typename Weight>
Weight CodeLimits::partner(std::span<const Weight> weights, std::size_t index) const {
  const std::size_t within = index % run_;
  return (within ^ 1U) < run_ ? weights[index - within + (within ^ 1U)] : Weight{0};
}

float CodeLimits::least_step(std::span<const float> weights, std::size_t index) const {
  return std::max(std::abs(weights[index]) / top_weight,
                  std::abs(weights[index] + partner(weights, index)) / static_cast<float>(pair_limit_));
}

float CodeLimits::step_for(std::span<const float> weights, float bias, float output_step) const {
  if (shared_step > 0) return shared_step * output_step;
  // Also never so small against the output's step that the runtime's multiplier would vanish.
  float step = std::max(std::abs(bias) * 0x1p-29F, output_step * 0x1p-20F);
  for (std::size_t index = 0; index < weights.size(); ++index) step = std::max(step, least_step(weights, index));
  return step;
}

bool CodeLimits::allows(const Matrix<std::int8_t>& codes) const {
  for (std::size_t filter = 0; filter < codes.rows(); ++filter) {
    const std::span row(codes[filter], codes.columns());
    for (std::size_t index = 0; index < row.size(); ++index) {
      if (std::abs(row[index] + partner(row, index)) > pair_limit_) return false;
    }
  }
  return true;
}

std::int8_t CodeLimits::set(std::span<std::int8_t> codes, std::size_t index, float wanted) const {
  const std::int8_t other = partner<std::int8_t>(codes, index);
  const auto low = static_cast<float>(std::max(-top_weight, -pair_limit_ - other));
  const auto high = static_cast<float>(std::min(top_weight, pair_limit_ - other));
  return codes[index] = static_cast<std::int8_t>(std::nearbyint(std::clamp(wanted, low, high)));
}

RoundedFilters round_to_nearest(const Filters& filters, const Encoding& output, const CodeLimits& limits) {
  const std::size_t size = filters.weights.columns();
  RoundedFilters rounded{Matrix<std::int8_t>(filters.weights.rows(), size), {}, filters.bias};
  for (std::size_t filter = 0; filter < filters.weights.rows(); ++filter) {
    const float step = rounded.steps.emplace_back(
        limits.step_for({filters.weights[filter], size}, filters.bias[filter], output.steps[filter]));
    for (std::size_t index = 0; index < size; ++index)
      limits.set({rounded.codes[filter], size}, index, filters.weights[filter][index] / step);
  }
  return rounded;
}

}  // namespace detquant
