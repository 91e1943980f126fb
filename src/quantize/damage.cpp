#include "quantize/damage.hpp"

#include "quantize/filters.hpp"

namespace detquant {
namespace {

/// About this much of the weights' rounding error is left once the other weights have made up for it.
constexpr double left_by_feedback = 0.3;

double weight_damage(const Body& body, const Step& conv, const Encodings& encodings, const ErrorModel& model,
                     int pair_limit) {
  const Encoding& input = encodings[conv.inputs[0]];
  const Filters filters = filters_on_codes(body, conv, input);
  const ConvGeometry& geometry = filters.geometry;
  const CodeLimits limits(geometry, pair_limit);
  std::vector<double> code_variances(geometry.groups);
  for (std::size_t channel = 0; channel < input.steps.size(); ++channel) {
    code_variances[channel / geometry.group_channels] +=
        model[conv.inputs[0]][channel]->variance / std::pow(input.steps[channel], 2) * geometry.taps();
  }
  double total = 0;
  for (std::int64_t filter = 0; filter < geometry.filters; ++filter) {
    const double step = limits.step_for({filters.weights[filter], filters.weights.columns()}, 0, 0);
    total += model[conv.outputs[0]][filter]->sensitivity * step * step / 12 *
             code_variances[filter / geometry.group_filters()];
  }
  return total;
}

}  // namespace

double Damage::total(const Wiring& wiring) const {
  double sum = 0;
  for (WireId wire = 0; wire < wires.size(); ++wire) sum += wiring.rounded[wire] ? wires[wire] : 0;
  for (StepId step = 0; step < weights.size(); ++step) sum += wiring.integer[step] ? weights[step] : 0;
  return sum;
}

double Damage::of_layer(const Body& body, const Wiring& wiring, StepId conv) const {
  const auto of_wire = [&](WireId wire) { return wiring.rounded[wire] ? wires[wire] : 0; };
  const WireId output = body.steps[conv].outputs[0];
  const Step* activation = body.activation_after(output);
  return (wiring.integer[conv] ? weights[conv] : 0) + of_wire(output) +
         (activation ? of_wire(activation->outputs[0]) : 0);
}

Damage predict_damage(const Body& body, const Wiring& wiring, const Encodings& encodings, const ErrorModel& model,
                      const Methods& methods, int pair_limit) {
  Damage damage{std::vector<double>(body.wires.size()), std::vector<double>(body.steps.size())};
  for (WireId wire = 0; wire < body.wires.size(); ++wire) {
    const Encoding& encoding = encodings[wire];
    for (std::size_t channel = 0; channel < encoding.steps.size(); ++channel) {
      const ChannelModel& values = *model[wire][channel];
      // The last layers clip nothing that matters.
      damage.wires[wire] += body.wires[wire].ends_body
                                ? values.sensitivity * std::pow(encoding.steps[channel], 2) / 12
                                : values.damage(encoding.steps[channel], encoding.zeros[channel]);
    }
  }
  for (const StepId conv : body.convolutions()) {
    if (wiring.integer[conv])
      damage.weights[conv] = (methods.feedback ? left_by_feedback : 1) *
                             weight_damage(body, body.steps[conv], encodings, model, pair_limit);
  }
  return damage;
}

}  // namespace detquant
