// For a source that is quantized already, as by quantization-aware training.
#include <algorithm>
#include <cmath>
#include <span>

#include "algorithms/context.hpp"

namespace detquant {
namespace {

/// A batch normalization may have been folded into the float weights since. It goes into the scales, and its sign into
/// the values.
LearnedWeights with_folded_gains(LearnedWeights learned, std::span<const float> weights) {
  const std::size_t size = learned.values.size() / learned.scales.size();
  for (std::size_t filter = 0; filter < learned.scales.size(); ++filter) {
    const std::span<int> values(&learned.values[filter * size], size);
    const auto largest = std::ranges::max_element(values, {}, [](int value) { return std::abs(value); });
    const float now = weights[filter * size + (largest - values.begin())];
    const float gain = *largest == 0 ? 1 : now / (static_cast<float>(*largest) * learned.scales[filter]);
    for (int& value : values) value *= gain > 0 ? 1 : gain < 0 ? -1 : 0;
    if (gain != 0) learned.scales[filter] *= std::abs(gain);
  }
  return learned;
}

/// Absent if the layer has none, or none that the target's kernels take.
std::optional<QWeights> learned_weights_of(const QModel& model, OpId id, const LearnedScales& all) {
  const FusedOp& op = model.source->ops[id];
  const auto found = all.weights.find(op.node->name);
  if (found == all.weights.end()) return std::nullopt;
  const LearnedWeights learned = with_folded_gains(found->second, op.linear->weights.values<float>());
  const auto [lowest, highest] = std::ranges::minmax(learned.values);
  const int top = model.rules.weights.max();
  if (!model.rules.asymmetric_weights && std::max(-lowest, highest) > top + 1) return std::nullopt;

  const WeightLimits limits = model.weight_limits(id);
  QWeights weights = limits.blank();
  weights.bias = op.linear->bias;
  std::vector<float> learned_scales;
  for (std::size_t filter = 0; filter < weights.scales.size(); ++filter) {
    learned_scales.push_back(learned.scales[filter] * model.input_of(id).qparams.scale);
    // A filter that is faint beside its bias gets a coarser scale than it had.
    weights.scales[filter] = std::max(learned_scales.back(), limits.least_scale_for_bias(weights.bias[filter]));
  }
  op.linear->for_each_weight([&](std::int64_t filter, std::int64_t column, std::int64_t place) {
    const long value = std::lround(learned.values[place] * learned_scales[filter] / weights.scales[filter]);
    weights.values[filter][column] =
        static_cast<std::int16_t>(model.rules.asymmetric_weights ? value : std::clamp<long>(value, -top, top));
  });
  return weights;
}

}  // namespace

QModel keep_learned_weights(QModel model, const Context& context) {
  std::size_t rounded_afresh = 0;
  std::size_t saturating = 0;
  for (const OpId layer : model.integer_layers()) {
    std::optional<QWeights> weights = learned_weights_of(model, layer, *context.learned);
    if (!weights) {
      ++rounded_afresh;
      continue;
    }
    // The kernels for unsigned weights are slower, but exact.
    if (!model.weight_limits(layer).allows(weights->values)) {
      weights->type.is_signed = false;
      ++saturating;
    }
    model.layers[layer].weights = std::move(weights);
  }
  if (rounded_afresh > 0)
    context.warnings.push_back(fmt::format(
        "{} convolutions had no symmetric int8 weights to keep, so theirs were rounded afresh", rounded_afresh));
  // The targets with the other placements keep such weights unsigned, or have kernels that are exact.
  if (saturating > 0 && model.rules.placement == QdqPlacement::after_activations)
    context.warnings.push_back(
        fmt::format("the weights of {} convolutions can saturate on an x86 CPU without VNNI; those made from the float "
                    "model cannot",
                    saturating));
  return model;
}

}  // namespace detquant
