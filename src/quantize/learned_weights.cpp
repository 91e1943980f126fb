#include "quantize/learned_weights.hpp"

namespace detquant {

WeightCodes with_folded_gains(WeightCodes learned, std::span<const float> weights) {
  const std::size_t size = learned.codes.size() / learned.scales.size();
  for (std::size_t filter = 0; filter < learned.scales.size(); ++filter) {
    const std::span<int> codes(&learned.codes[filter * size], size);
    const auto largest = std::ranges::max_element(codes, {}, [](int code) { return std::abs(code); });
    const float now = weights[filter * size + (largest - codes.begin())];
    const float gain = *largest == 0 ? 1 : now / (static_cast<float>(*largest) * learned.scales[filter]);
    for (int& code : codes) code *= gain > 0 ? 1 : gain < 0 ? -1 : 0;
    if (gain != 0) learned.scales[filter] *= std::abs(gain);
  }
  return learned;
}

std::optional<RoundedFilters> learned_filters(const Body& body, const Step& conv, const LearnedScales& learned,
                                              float input_scale) {
  const auto found = learned.weights.find(conv.node->name);
  if (found == learned.weights.end()) return std::nullopt;
  const WeightCodes weights =
      with_folded_gains(found->second, body.graph.constants.at(conv.node->inputs[1]).values<float>());
  if (std::ranges::min(weights.codes) < -top_weight - 1 || std::ranges::max(weights.codes) > top_weight + 1)
    return std::nullopt;
  const ConvGeometry geometry = conv_geometry(*conv.node, body.shapes);
  RoundedFilters rounded{
      Matrix<std::int8_t>(geometry.filters, geometry.filter_size()), {}, conv_bias(body.graph, *conv.node)};
  const int* code = weights.codes.data();
  for (std::int64_t filter = 0; filter < geometry.filters; ++filter) {
    const float learned_step = weights.scales[filter] * input_scale;
    // A filter so faint that its bias would not fit 32 bits is coded more coarsely.
    const float step = rounded.steps.emplace_back(std::max(learned_step, std::abs(rounded.bias[filter]) * 0x1p-29F));
    for (std::int64_t index = 0; index < geometry.filter_size(); ++index) {
      rounded.codes[filter][index % geometry.taps() * geometry.group_channels + index / geometry.taps()] =
          static_cast<std::int8_t>(
              std::clamp<long>(std::lround(*code++ * learned_step / step), -top_weight, top_weight));
    }
  }
  return rounded;
}

}  // namespace detquant
