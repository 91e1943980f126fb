#include "algorithms/predicted_error.hpp"

#include <cmath>
#include <span>

#include "algorithms/hard_swish.hpp"

namespace detquant {
namespace {

/// About this much of the weights' rounding error is left once GPTQ has had the other weights make up for it.
constexpr double left_by_gptq = 0.3;

double error_of_tensor(const QModel& model, TensorId tensor, const TensorSensitivity& channels) {
  const ActivationParams& params = model.activations[tensor];
  double total = 0;
  for (std::size_t channel = 0; channel < params.scales.size(); ++channel) {
    const QParams qparams{params.scales[channel], params.zero_points[channel]};
    // The last layers clip nothing that matters.
    total += model.source->tensors[tensor].feeds_decode ? channels[channel]->rounding_error(qparams.scale)
                                                        : channels[channel]->error(qparams, params.type);
  }
  return total;
}

double error_of_weights(const QModel& model, OpId layer, const Context& context) {
  const WeightError error(model, layer, context);
  const float multiplier = model.layers[layer].shared_multiplier;
  const std::vector<float>& output_scales = model.output_of(layer).scales;
  double total = 0;
  for (std::size_t filter = 0; filter < output_scales.size(); ++filter)
    total +=
        error.of_filter(filter, multiplier > 0 ? multiplier * output_scales[filter] : error.covering_scale(filter));
  return total;
}

}  // namespace

WeightError::WeightError(const QModel& model, OpId layer, const Context& context)
    : floats(model.float_weights(layer)),
      geometry_(model.source->ops[layer].linear->geometry),
      outputs_(context.sensitivities[model.source->ops[layer].outputs[0]]),
      limits_(model.weight_limits(layer)),
      share_left_(context.methods.at("feedback") ? left_by_gptq : 1),
      group_variances_(geometry_.groups) {
  const TensorSensitivity& inputs = context.sensitivities[model.source->ops[layer].inputs[0]];
  for (std::size_t channel = 0; channel < inputs.size(); ++channel) {
    input_variances_.push_back(inputs[channel]->variance / std::pow(model.input_of(layer).scales[channel], 2));
    group_variances_[channel / geometry_.group_channels] += input_variances_.back() * geometry_.taps();
  }
  for (std::size_t filter = 0; filter < floats.weights.rows(); ++filter)
    covering_scales_.push_back(limits_.covering_scale({floats.weights[filter], floats.weights.columns()}));
}

double WeightError::of_filter(std::size_t filter, double scale) const {
  const std::size_t group = filter / geometry_.group_filters();
  const std::size_t channels = geometry_.group_channels;
  const std::span weights(floats.weights[filter], floats.weights.columns());
  double error = share_left_ * scale * scale / 12 * group_variances_[group];
  for (std::size_t index = 0; scale < covering_scales_[filter] && index < weights.size(); ++index) {
    const float least = limits_.least_scale(weights, index);
    if (least <= scale) continue;
    // The weight is clipped. The 1 is for a channel that hardly varied on these images, and may on others.
    error +=
        std::pow(weights[index] * (1 - scale / least), 2) * (input_variances_[group * channels + index % channels] + 1);
  }
  return outputs_[filter]->to_noise * error;
}

double PredictedError::total(const Placement& placement) const {
  double sum = 0;
  for (TensorId id = 0; id < tensors.size(); ++id) sum += placement.tensors[id].rounding_error() * tensors[id];
  for (OpId id = 0; id < weights.size(); ++id) sum += placement.ops[id].is_integer ? weights[id] : 0;
  for (OpId id = 0; id < weights.size(); ++id) sum += placement.ops[id].is_hard ? hard_swishes[id] : 0;
  return sum;
}

double PredictedError::share_of(const QModel& model, OpId layer) const {
  const auto of_tensor = [&](TensorId id) { return model.placement.tensors[id].rounding_error() * tensors[id]; };
  const TensorId output = model.source->ops[layer].outputs[0];
  const FusedOp* function = model.source->function_after(output);
  const double all = total(model.placement);
  return all > 0 ? (weights[layer] + of_tensor(output) + (function ? of_tensor(function->outputs[0]) : 0)) / all : 0;
}

PredictedError predict_error(const QModel& model, const Context& context) {
  PredictedError error{std::vector<double>(model.activations.size()), std::vector<double>(model.layers.size())};
  context.workers.for_each(error.tensors.size(), [&](TensorId id) {
    if (!model.placement.tensors[id].is_inside_kernel())
      error.tensors[id] = error_of_tensor(model, id, context.sensitivities[id]);
  });
  context.workers.for_each(error.weights.size(), [&](OpId id) {
    if (model.source->ops[id].linear && model.placement.ops[id].is_integer)
      error.weights[id] = error_of_weights(model, id, context);
  });
  for (OpId id = 0; id < model.layers.size(); ++id) {
    const float slope = model.layers[id].hard_slope;
    error.hard_swishes.push_back(
        slope > 0 ? hard_swish_error(context.sensitivities[model.source->ops[id].inputs[0]], slope) : 0);
  }
  return error;
}

}  // namespace detquant
