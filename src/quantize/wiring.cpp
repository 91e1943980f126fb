#include "quantize/wiring.hpp"

#include <algorithm>

#include "graph/operators.hpp"

namespace detquant {
namespace {

/// For each wire: its codes would reach an integer convolution or joint.
std::vector<bool> wanted_as_codes(const Body& body, const Precisions& precisions, const TargetRules& target) {
  std::vector<bool> wanted(body.wires.size());
  for (StepId id = body.steps.size(); id-- > 0;) {
    const Step& step = body.steps[id];
    const bool wants = step.kind == Step::Kind::conv ? precisions[id] != LayerPrecision::float32
                       : is_joint(*step.node)
                           ? target.coded_outputs
                           : std::ranges::any_of(step.outputs, [&](WireId wire) -> bool { return wanted[wire]; });
    for (const WireId input : step.inputs) wanted[input] = wanted[input] || wants;
  }
  return wanted;
}

/// It is the side of an addition that a convolution makes last, and that nothing else reads.
bool is_residual_branch(const Body& body, const Wiring& wiring, const Step& add, WireId wire) {
  const auto qualifies = [&](WireId side) {
    const Wire& entry = body.wires[side];
    if (!entry.producer || !wiring.integer[*entry.producer] || entry.readers.size() != 1 || entry.read_elsewhere)
      return false;
    const Step& maker = body.steps[*entry.producer];
    return maker.kind == Step::Kind::conv || (maker.is_activation() && wiring.fused(maker.inputs[0]));
  };
  const WireId other = add.inputs[add.inputs[0] == wire ? 1 : 0];
  return qualifies(wire) && (!qualifies(other) || body.wires[other].producer < body.wires[wire].producer);
}

/// The target fuses it into a convolution whatever reads the sum, and then needs the other side as codes.
bool adds_in_convolution(const Body& body, const Wiring& wiring, const TargetRules& target, const Step& step) {
  return target.fuses_residuals && step.kind == Step::Kind::add &&
         std::ranges::any_of(step.inputs, [&](WireId wire) { return is_residual_branch(body, wiring, step, wire); });
}

/// Takes the rounding off the wires that no integer step needs as codes.
void fuse(const Body& body, const TargetRules& target, Wiring& wiring) {
  for (WireId wire = 0; wire < body.wires.size(); ++wire) {
    const auto takes_floats = [&](StepId reader) {
      const Step& step = body.steps[reader];
      return !wiring.integer[reader] || step.is_activation() ||
             (target.fuses_residuals && step.kind == Step::Kind::add && is_residual_branch(body, wiring, step, wire));
    };
    if (wiring.forms[wire] != Wiring::Form::native || !wiring.rounded[wire] ||
        (target.coded_outputs && body.wires[wire].ends_body) ||
        !std::ranges::all_of(body.wires[wire].readers, takes_floats))
      continue;
    wiring.forms[wire] = Wiring::Form::fused;
    wiring.rounded[wire] = false;
  }
}

bool is_gated(const Body& body, const Precisions& precisions, const TargetRules& target, const Step& step) {
  if (step.kind != Step::Kind::swish) return false;
  // In the coded style a hard gate is a depthwise convolution anyway.
  if (target.free_gates || (target.style == Style::coded && step.gate->is("HardSigmoid"))) return true;
  const std::optional<StepId> before = body.wires[step.inputs[0]].producer;
  return before && precisions[*before] == LayerPrecision::int8_gated;
}

}  // namespace

Wiring wire_up(const Body& body, const Precisions& precisions, const TargetRules& target) {
  using Form = Wiring::Form;
  const std::vector<bool> wanted = wanted_as_codes(body, precisions, target);
  const std::vector<bool> no_steps(body.steps.size());
  const std::vector<bool> no_wires(body.wires.size());
  Wiring wiring{no_steps, no_steps, std::vector(body.wires.size(), Form::floats), no_wires, no_wires};
  const auto is_native = [&](WireId wire) { return wiring.forms[wire] == Form::native; };
  for (StepId id = 0; id < body.steps.size(); ++id) {
    const Step& step = body.steps[id];
    // Other steps stay in the form that their input has, unless only floats are wanted of them. Averaging codes is
    // always worth it, since it leaves fewer to convert.
    const bool useful = step.kind == Step::Kind::average || adds_in_convolution(body, wiring, target, step) ||
                        std::ranges::any_of(step.outputs, [&](WireId wire) { return wanted[wire]; });
    const bool fed =
        step.kind == Step::Kind::scale ? is_native(step.inputs[0]) : std::ranges::any_of(step.inputs, is_native);
    const bool integer = step.kind == Step::Kind::conv
                             ? precisions[id] != LayerPrecision::float32
                             : target.full_integer || (is_joint(*step.node) ? target.coded_outputs : useful && fed);
    wiring.integer[id] = integer;
    for (const WireId input : step.inputs) {
      if (!integer && is_native(input)) wiring.exits[input] = true;
      if (!integer || is_native(input)) continue;
      wiring.forms[input] = Form::entered;
      wiring.rounded[input] = true;
    }
    if (!integer) continue;
    for (const WireId output : step.outputs) {
      wiring.forms[output] = Form::native;
      wiring.rounded[output] = !step.moves_codes();
      wiring.exits[output] = body.wires[output].read_elsewhere;
    }
    wiring.gated[id] = is_gated(body, precisions, target, step);
  }
  if (target.style == Style::fused) fuse(body, target, wiring);
  return wiring;
}

}  // namespace detquant
