#include "quantize/damage.hpp"

#include "quantize/weight_damage.hpp"

namespace detquant {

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
                      const Methods& methods, const std::vector<CodeLimits>& limits) {
  Damage damage{std::vector<double>(body.wires.size()), std::vector<double>(body.steps.size())};
  for (WireId wire = 0; wire < body.wires.size(); ++wire) {
    if (wiring.fused(wire)) continue;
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
    const Step& step = body.steps[conv];
    if (wiring.integer[conv])
      damage.weights[conv] = WeightDamage(body, step, encodings[step.inputs[0]], model, limits[conv], methods)
                                 .total(encodings[step.outputs[0]]);
  }
  return damage;
}

}  // namespace detquant
