#include "quantize/requantize.hpp"

#include "quantize/emit_learned.hpp"

namespace detquant {
namespace {

using Codings = std::vector<std::optional<Coding>>;

/// A last layer holds boxes or logits of all sizes, so it stays float unless it was trained with a scale.
Precisions choose_precisions(const Body& body, const LearnedScales& learned) {
  Precisions precisions(body.steps.size(), LayerPrecision::float32);
  for (const StepId id : body.convolutions()) {
    const Step& conv = body.steps[id];
    const Wire& output = body.wires[conv.outputs[0]];
    if (learned.weights.contains(conv.node->name) && (!output.ends_body || learned.activations.contains(output.name)))
      precisions[id] = LayerPrecision::int8;
  }
  return precisions;
}

/// Codes that are only moved should keep their scale. It is taken from before the move, or else from after it.
Codings settle_codings(const Body& body, const Wiring& wiring, const LearnedScales& learned, const ErrorModel& model) {
  Codings codings(body.wires.size());
  for (WireId wire = 0; wire < body.wires.size(); ++wire) {
    if (const auto found = learned.activations.find(body.wires[wire].name); found != learned.activations.end())
      codings[wire] = found->second;
  }
  for (auto step = body.steps.rbegin(); step != body.steps.rend(); ++step) {
    for (const WireId input : step->moves_codes() ? step->inputs : std::vector<WireId>{}) {
      if (!codings[input] && step->outputs.size() == 1 && body.wires[input].readers.size() == 1)
        codings[input] = codings[step->outputs[0]];
    }
  }
  for (WireId wire = 0; wire < body.wires.size(); ++wire) {
    const std::optional<StepId> producer = body.wires[wire].producer;
    const bool is_moved = producer && body.steps[*producer].moves_codes() && body.steps[*producer].inputs.size() == 1;
    if (!codings[wire] && is_moved) codings[wire] = codings[body.steps[*producer].inputs[0]];
    if (!wiring.coded(wire)) {
      codings[wire].reset();
    } else if (!codings[wire]) {
      codings[wire] = best_coding(model[wire]);
    }
  }
  return codings;
}

}  // namespace

Candidate requantize(const Detector& detector, const Samples& samples, const TargetRules& target,
                     const QuantizeOptions& options, const Workers& workers) {
  if (!options.plan.empty() || !options.save_plan.empty() || !options.keep_float.empty() || options.max_drop) {
    fail("{}: it is quantized already and keeps its scales, so there is no plan, --keep-float or --max-drop for it",
         detector.source.label);
  }
  const Body body = find_body(detector.graph, detector.shapes);
  const Methods methods = methods_for(Effort::quick, options.without);
  Stash unused(0);
  const Observation observation = observe(body, detector.head, samples, methods, unused, workers);
  const Wiring wiring = wire_up(body, choose_precisions(body, detector.learned));
  const Codings codings =
      settle_codings(body, wiring, detector.learned, build_error_model(body, observation, methods, workers));
  QuantizedGraph quantized = emit_learned(body, wiring, codings, detector.learned, target.pair_limit);
  Candidate candidate{.graph = std::move(quantized.graph)};
  count_integer_layers(body, target, quantized.convolutions, candidate);
  return candidate;
}

}  // namespace detquant
