#include "quantize/run_time.hpp"

#include "graph/operators.hpp"

namespace detquant {

RunTime::RunTime(const Body& body, const TargetRules& target) {
  double all_work = 0;
  for (const Node& node : body.graph.nodes) all_work += multiply_adds(node, body.shapes);
  for (const Step& step : body.steps) {
    const auto elements = static_cast<double>(element_count(body.wires[step.outputs[0]].shape));
    const auto work = static_cast<double>(multiply_adds(*step.node, body.shapes));
    const auto time = [&](const KernelTimes& times) {
      if (step.kind == Step::Kind::conv)
        return work * (conv_geometry(*step.node, body.shapes).depthwise() ? times.depthwise : times.dense);
      return elements * (step.kind == Step::Kind::swish ? times.swish : times.other);
    };
    steps_.push_back(
        {time(target.integer_times), time(target.float_times), elements * target.gate_time, work / all_work});
  }
  for (const Wire& wire : body.wires) conversions_.push_back(element_count(wire.shape) * target.conversion_time);
}

double RunTime::nanoseconds(const Wiring& wiring) const {
  double total = 0;
  for (StepId id = 0; id < steps_.size(); ++id)
    total +=
        (wiring.integer[id] ? steps_[id].as_integers : steps_[id].as_floats) + (wiring.gated[id] ? steps_[id].gate : 0);
  for (WireId id = 0; id < conversions_.size(); ++id)
    total += wiring.exits[id] || wiring.forms[id] == Wiring::Form::entered ? conversions_[id] : 0;
  return total;
}

double RunTime::integer_share(const Wiring& wiring) const {
  double share = 0;
  for (StepId id = 0; id < steps_.size(); ++id) share += wiring.integer[id] ? steps_[id].share : 0;
  return share;
}

}  // namespace detquant
