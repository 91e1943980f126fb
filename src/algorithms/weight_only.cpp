// A float layer is mostly in float for the sake of its activations. Its weights can still be stored in 8 bits, with a
// scale for each filter. They become floats again when the model is loaded, so the file shrinks and no time is lost.
#include <algorithm>
#include <cmath>
#include <utility>

#include "algorithms/predicted_error.hpp"

namespace detquant {
namespace {

/// The share of the predicted error that all such layers may add, which is less than a change of rounding does.
constexpr double weight_only_budget = 0.1;
/// For each hundredth of the weights' bytes that a layer saves, it may add this many hundredths to the error.
constexpr double error_for_size = 0.5;
/// The nodes that widen fewer weights would take more room than they save.
constexpr std::int64_t fewest_stored_weights = 512;

/// With the bias moved by the mean of the rounding error.
QWeights rounded_alone(const QModel& model, OpId layer, const Context& context) {
  const FusedOp& op = model.source->ops[layer];
  const LinearView& view = *op.linear;
  const TensorSensitivity& inputs = context.sensitivities[op.inputs[0]];
  const FloatWeights floats = weights_for(view, ActivationParams::per_tensor(quint8, {1, 0}, inputs.size()));
  const WeightLimits limits(view.geometry, qint8, {2 * qint8.max()});
  QWeights rounded = round_to_nearest(floats, ActivationParams::inside_kernel(quint8, floats.bias.size()), limits);
  // Each output of a ConvTranspose reads only some of the taps.
  if (view.is_transposed) return rounded;
  view.for_each_weight([&](std::int64_t filter, std::int64_t column, std::int64_t /*place*/) {
    const float error = rounded.scales[filter] * rounded.values[filter][column] - floats.weights[filter][column];
    rounded.bias[filter] -= error * inputs[view.channel_of(filter, column)]->mean;
  });
  return rounded;
}

double weight_only_error(const QModel& model, OpId layer, const Context& context) {
  const FusedOp& op = model.source->ops[layer];
  const QWeights rounded = rounded_alone(model, layer, context);
  const std::span<const float> weights = op.linear->weights.values<float>();
  double total = 0;
  op.linear->for_each_weight([&](std::int64_t filter, std::int64_t column, std::int64_t place) {
    const double error = rounded.scales[filter] * rounded.values[filter][column] - weights[place];
    total += context.sensitivities[op.outputs[0]][filter]->to_noise * error * error *
             context.sensitivities[op.inputs[0]][op.linear->channel_of(filter, column)]->variance;
  });
  return total;
}

}  // namespace

QModel choose_weight_only(QModel model, const Context& context) {
  struct Option {
    OpId layer = 0;
    double saved_bytes = 0;
    double error = 0;
  };
  std::vector<Option> options;
  double bytes = 0;
  for (const OpId layer : model.source->layers()) {
    const std::int64_t count = model.source->ops[layer].linear->weights.size();
    const bool has_floats = model.precisions[layer] == LayerPrecision::float32;
    bytes += static_cast<double>(count) * (has_floats ? sizeof(float) : 1);
    const bool is_open = !std::exchange(model.layers[layer].has_fixed_storage, true);
    if (model.rules.has_weight_only && has_floats && is_open && count >= fewest_stored_weights)
      options.push_back(
          {layer, static_cast<double>(count) * (sizeof(float) - 1), weight_only_error(model, layer, context)});
  }
  if (options.empty()) return model;
  std::ranges::stable_sort(options, {}, [](const Option& option) { return option.error / option.saved_bytes; });
  const double total = predict_error(model, context).total(model.placement);
  double left = weight_only_budget * total;
  for (const auto& [layer, saved_bytes, error] : options) {
    if (!(error <= std::min(left, error_for_size * total * saved_bytes / bytes))) continue;
    left -= error;
    model.precisions[layer] = LayerPrecision::weight_only;
  }
  return model;
}

QModel round_weight_only(QModel model, const Context& context) {
  for (const OpId layer : model.source->layers()) {
    if (model.precisions[layer] == LayerPrecision::weight_only)
      model.layers[layer].weights = rounded_alone(model, layer, context);
  }
  return model;
}

}  // namespace detquant
