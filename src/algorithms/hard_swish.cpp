// Finds for each Swish the hard-swish that comes nearest to it on the values that matter.
#include "algorithms/hard_swish.hpp"

#include <algorithm>
#include <array>

#include "algorithms/context.hpp"

namespace detquant {
namespace {

/// From one that suits large values to the sigmoid's own at 0.
constexpr std::array hard_slopes{0.14F, 0.155F, 0.17F, 0.185F, 0.2F, 0.215F, 0.23F, 0.245F};

/// With one scale, the gate is a clip of the quantized values, so it ends a whole number of them from 0.
float nearest_slope(float slope, const ActivationParams& input) {
  if (!input.is_per_tensor()) return slope;
  const float scale = input.qparams.scale;
  return 0.5F / (scale * std::max(1.F, std::round(0.5F / (slope * scale))));
}

}  // namespace

double hard_swish_error(const TensorSensitivity& input, float slope) {
  double total = 0;
  for (const auto& channel : input) {
    const WeightedValues& points = channel->points;
    for (std::size_t at = 0; at < points.values.size(); ++at) {
      const float value = points.values[at];
      const float error = value * std::clamp(slope * value + 0.5F, 0.F, 1.F) - points.effects[at];
      total += points.weights[at] * error * error;
    }
  }
  return total;
}

QModel choose_hard_slopes(QModel model, const Context& context) {
  if (model.rules.costs.sigmoid == 0) return model;
  context.workers.for_each(model.layers.size(), [&](OpId id) {
    const FusedOp& op = model.source->ops[id];
    const Placement::Op& placed = model.placement.ops[id];
    // A plan may name hard-swishes where the search looks for none.
    if (!op.is_swish() || !placed.is_integer || !(placed.is_hard || context.allowance.has_hard_swish)) return;
    std::array slopes = hard_slopes;
    for (float& slope : slopes) slope = nearest_slope(slope, model.input_of(id));
    model.layers[id].hard_slope = std::ranges::min(
        slopes, {}, [&](float slope) { return hard_swish_error(context.sensitivities[op.inputs[0]], slope); });
  });
  return model;
}

}  // namespace detquant
