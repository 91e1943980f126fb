#include "quantize/wiring.hpp"

#include <algorithm>

namespace detquant {
namespace {

/// For each wire: its codes would reach an integer convolution.
std::vector<bool> wanted_as_codes(const Body& body, const Precisions& precisions) {
  std::vector<bool> wanted(body.wires.size());
  for (StepId id = body.steps.size(); id-- > 0;) {
    const Step& step = body.steps[id];
    const bool wants = step.kind == Step::Kind::conv
                           ? precisions[id] != LayerPrecision::float32
                           : std::ranges::any_of(step.outputs, [&](WireId wire) -> bool { return wanted[wire]; });
    for (const WireId input : step.inputs) wanted[input] = wanted[input] || wants;
  }
  return wanted;
}

}  // namespace

Wiring wire_up(const Body& body, const Precisions& precisions) {
  using Form = Wiring::Form;
  const std::vector<bool> wanted = wanted_as_codes(body, precisions);
  const std::vector<bool> no_steps(body.steps.size());
  const std::vector<bool> no_wires(body.wires.size());
  Wiring wiring{no_steps, no_steps, std::vector(body.wires.size(), Form::floats), no_wires, no_wires};
  const auto is_native = [&](WireId wire) { return wiring.forms[wire] == Form::native; };
  for (StepId id = 0; id < body.steps.size(); ++id) {
    const Step& step = body.steps[id];
    // Other steps stay in the form that their input has, unless only floats are wanted of them. Averaging codes is
    // always worth it, since it leaves fewer to convert.
    const bool useful = step.kind == Step::Kind::average ||
                        std::ranges::any_of(step.outputs, [&](WireId wire) { return wanted[wire]; });
    const bool fed =
        step.kind == Step::Kind::scale ? is_native(step.inputs[0]) : std::ranges::any_of(step.inputs, is_native);
    const bool integer = step.kind == Step::Kind::conv ? precisions[id] != LayerPrecision::float32 : useful && fed;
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
    const std::optional<StepId> before = body.wires[step.inputs[0]].producer;
    wiring.gated[id] = step.kind == Step::Kind::swish && before && precisions[*before] == LayerPrecision::int8_gated;
  }
  return wiring;
}

}  // namespace detquant
