#include "quantize/weight_damage.hpp"

namespace detquant {
namespace {

/// About this much of the weights' rounding error is left once the other weights have made up for it.
constexpr double left_by_feedback = 0.3;

}  // namespace

WeightDamage::WeightDamage(const Body& body, const Step& conv, const Encoding& input, const ErrorModel& model,
                           const CodeLimits& limits, const Methods& methods)
    : filters(filters_on_codes(body, conv, input)),
      outputs_(model[conv.outputs[0]]),
      limits_(limits),
      share_left_(methods.feedback ? left_by_feedback : 1),
      group_variances_(filters.geometry.groups) {
  for (std::size_t channel = 0; channel < input.steps.size(); ++channel) {
    code_variances_.push_back(model[conv.inputs[0]][channel]->variance / std::pow(input.steps[channel], 2));
    group_variances_[channel / filters.geometry.group_channels] += code_variances_.back() * filters.geometry.taps();
  }
  CodeLimits alone = limits;
  alone.shared_step = 0;
  for (std::size_t filter = 0; filter < filters.weights.rows(); ++filter)
    covering_steps_.push_back(alone.step_for({filters.weights[filter], filters.weights.columns()}, 0, 0));
}

double WeightDamage::of_filter(std::size_t filter, double step) const {
  const std::size_t group = filter / filters.geometry.group_filters();
  const std::size_t channels = filters.geometry.group_channels;
  const std::span weights(filters.weights[filter], filters.weights.columns());
  double error = share_left_ * step * step / 12 * group_variances_[group];
  for (std::size_t index = 0; step < covering_steps_[filter] && index < weights.size(); ++index) {
    const float least = limits_.least_step(weights, index);
    if (least <= step) continue;
    // A channel that hardly varied on these images may on others.
    error +=
        std::pow(weights[index] * (1 - step / least), 2) * (code_variances_[group * channels + index % channels] + 1);
  }
  return outputs_[filter]->sensitivity * error;
}

double WeightDamage::total(const Encoding& output) const {
  double sum = 0;
  for (std::size_t filter = 0; filter < covering_steps_.size(); ++filter)
    sum += of_filter(filter,
                     limits_.shared_step > 0 ? limits_.shared_step * output.steps[filter] : covering_steps_[filter]);
  return sum;
}

}  // namespace detquant
