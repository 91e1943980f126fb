#include "quantize/requantize.hpp"

#include "quantize/emit_learned.hpp"
#include "quantize/learned_weights.hpp"
#include "quantize/round_the_rest.hpp"

namespace detquant {
namespace {

using Codings = std::vector<std::optional<Coding>>;

/// A last layer holds boxes or logits of all sizes, so it stays float unless it was trained with a scale.
Precisions choose_precisions(const Body& body, const LearnedScales& learned, const TargetRules& target) {
  Precisions precisions(body.steps.size(), target.full_integer ? LayerPrecision::int8 : LayerPrecision::float32);
  for (const StepId id : body.convolutions()) {
    const Step& conv = body.steps[id];
    const Wire& output = body.wires[conv.outputs[0]];
    const bool needs_scale = output.ends_body && target.style != Style::fused;
    if (learned.weights.contains(conv.node->name) && (!needs_scale || learned.activations.contains(output.name)))
      precisions[id] = LayerPrecision::int8;
  }
  return precisions;
}

/// Codes that are only moved should keep their scale. It is taken from before the move, or else from after it.
Codings settle_codings(const Body& body, const Wiring& wiring, const LearnedScales& learned, const ErrorModel& model,
                       const TargetRules& target) {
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
    } else if (!codings[wire] && body.wires[wire].ends_body) {
      codings[wire] = encode_output(body, wire, model, target).coding();
    } else if (!codings[wire]) {
      const auto known = target.inputs.find(body.wires[wire].input);
      codings[wire] = known != target.inputs.end() ? known->second : best_coding(model[wire], target.symmetric);
    } else if (target.symmetric && codings[wire]->zero != middle_code) {
      codings[wire] = covering(range_of(*codings[wire]), true);
    }
  }
  return codings;
}

/// In the coded or the fused style.
QuantizedGraph emit_kept(const Body& body, const Wiring& wiring, const Codings& codings, const LearnedScales& learned,
                         const TargetRules& target, Warnings& warnings) {
  Encodings encodings(body.wires.size());
  for (WireId wire = 0; wire < body.wires.size(); ++wire) {
    const std::size_t channels = body.wires[wire].channels();
    if (const std::optional<Coding>& coding = codings[wire])
      encodings[wire] = wiring.fused(wire) ? fused_encoding(channels) : uniform_encoding(*coding, channels);
  }
  std::vector<CodeLimits> limits = code_limits(body, wiring, target);
  std::map<StepId, RoundedFilters> kept;
  std::size_t saturating = 0;
  for (const StepId conv : body.convolutions()) {
    const Step& step = body.steps[conv];
    auto filters =
        wiring.integer[conv] ? learned_filters(body, step, learned, encodings[step.inputs[0]].scale) : std::nullopt;
    if (!filters) continue;
    if (!limits[conv].allows(filters->codes)) {
      limits[conv] = {conv_geometry(*step.node, body.shapes), {}};
      ++saturating;
    }
    kept.emplace(conv, std::move(*filters));
  }
  QuantizedGraph quantized = emit_plain(body, wiring, encodings, limits, target);
  for (const ConvTensors& conv : quantized.convolutions) {
    const Step& step = body.steps[conv.step];
    if (!kept.contains(conv.step)) continue;
    store_filters(quantized.graph, conv, conv_geometry(*step.node, body.shapes), kept.at(conv.step),
                  encodings[step.inputs[0]], encodings[step.outputs[0]], limits[conv.step]);
  }
  if (const std::size_t others = quantized.convolutions.size() - kept.size(); others > 0)
    warnings.push_back(
        fmt::format("{} convolutions had no symmetric int8 weights to keep, so theirs were rounded afresh", others));
  // The other styles keep such weights as uint8, or run on kernels that are exact.
  if (saturating > 0 && target.style == Style::fused)
    warnings.push_back(
        fmt::format("the weights of {} convolutions can saturate on an x86 CPU without VNNI; those made from the float "
                    "model cannot",
                    saturating));
  return quantized;
}

}  // namespace

Candidate requantize(const Detector& detector, const Samples& samples, const TargetRules& target,
                     const QuantizeOptions& options, const Workers& workers) {
  if (!options.plan.empty() || !options.save_plan.empty() || !options.keep_float.empty() || options.max_drop ||
      options.per_tensor) {
    fail(
        "{}: it is quantized already and keeps its scales, so there is no plan, --keep-float, --max-drop or "
        "--per-tensor for it",
        detector.source.label);
  }
  const Body body = find_body(detector.graph, detector.shapes);
  const Methods methods = methods_for(Effort::quick, options.without);
  Stash unused(0);
  const Observation observation = observe(body, detector.head, samples, methods, unused, workers);
  const ErrorModel model = build_error_model(body, observation, methods, workers);
  const Wiring wiring = wire_up(body, choose_precisions(body, detector.learned, target), target);
  const Codings codings = settle_codings(body, wiring, detector.learned, model, target);
  Candidate candidate;
  QuantizedGraph quantized = target.style == Style::raw_codes
                                 ? emit_learned(body, wiring, codings, detector.learned, target.pairs.limit)
                                 : emit_kept(body, wiring, codings, detector.learned, target, candidate.warnings);
  if (target.full_integer) round_the_rest(quantized.graph, body, samples, target, workers);
  if (target.style != Style::raw_codes) apply_rewrites(quantized.graph, target.final_rewrites, detector.input.blank());
  candidate.graph = std::move(quantized.graph);
  describe_candidate(body, model, target, quantized.convolutions, detector.input.blank(), candidate);
  return candidate;
}

}  // namespace detquant
