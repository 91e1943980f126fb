#include "quantizer/quantizer.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "algorithms/algorithms.hpp"
#include "quantizer/constraints.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// The sampled outputs are read only once, so most go to files. The system keeps those in memory while it has some to
/// spare.
constexpr std::size_t cache_bytes = std::size_t{8} << 20U;

void check_rounding_is_gone(const Graph& graph) {
  const Links links(graph);
  for (const Node& node : graph.nodes) {
    if (multiplies_integers(node) || (node.is("QuantizeLinear") && !links.is_output(node.output()))) {
      fail("{}: it is already quantized, in a form that we cannot rearrange (node '{}' is a {}). Pass the float model",
           graph.label, node.name, node.op);
    }
  }
}

void check_weights(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    for (std::size_t input = 1; (is_linear_layer(node) || node.is("BatchNormalization")) && input < node.inputs.size();
         ++input) {
      const Tensor* weights = graph.constant_input(node, input);
      if (weights && !std::ranges::all_of(weights->floats(), [](float value) { return std::isfinite(value); })) {
        fail("{}: the weight tensor '{}' holds NaN or infinity", graph.label, node.inputs[input]);
      }
    }
  }
}

void check_no_choices(const QuantizeOptions& options, const std::string& label) {
  if (!options.plan.empty() || !options.save_plan.empty() || !options.keep_float.empty() || options.max_drop ||
      options.per_tensor || options.activations == ActivationBits::sixteen || options.effort == Effort::thorough)
    fail(
        "{}: it is quantized already and keeps its scales, so there is no plan, --keep-float, --max-drop, "
        "--per-tensor, --activations 16 or --effort thorough for it",
        label);
}

QModel fused(Graph graph, const Tensors& sample, const QuantRules& rules) {
  Shapes shapes = trace_shapes(graph, sample);
  QModel model(std::make_shared<const FusedGraph>(std::move(graph), std::move(shapes)), rules);
  if (model.source->layers().empty())
    fail("{}: it has no convolution or linear layer to quantize", model.source->graph.label);
  return model;
}

/// The model that the algorithms start from. The float passes would part learned scales from their tensors.
QModel prepared(const DetectorModel& detector, const Recipe& recipe, const QuantizeOptions& options, Names& fired) {
  const Tensors sample = detector.input.blank();
  Graph graph = detector.graph;
  if (has_learned_scales(detector)) {
    check_no_choices(options, graph.label);
    return fused(std::move(graph), sample, recipe.rules);
  }
  check_rounding_is_gone(graph);
  check_weights(detector.source);
  fired = run_passes(graph, recipe.float_passes, sample);
  return constrained(fused(std::move(graph), sample, recipe.rules), detector.graph, options.plan, options.keep_float);
}

ObserverOptions observer_options(const Methods& methods) {
  return {.for_gptq = methods.at("refit") || methods.at("feedback"), .favours_detections = methods.at("weighting")};
}

}  // namespace

bool has_learned_scales(const DetectorModel& detector) {
  return !detector.learned.weights.empty() && !detector.learned.activations.empty();
}

Quantizer::Quantizer(const DetectorModel& detector, Samples samples, Recipe recipe, const QuantizeOptions& options,
                     const Workers& workers)
    : detector_(detector),
      samples_(std::move(samples)),
      recipe_(std::move(recipe)),
      methods_(methods_for(has_learned_scales(detector) ? Effort::quick : options.effort, options.without)),
      wants_hard_swish_(options.hard_swish),
      workers_(workers),
      cache_(cache_bytes),
      unquantized_(prepared(detector, recipe_, options, float_passes_)),
      statistics_(observe(*unquantized_.source, detector.head, samples_, observer_options(methods_), cache_, workers)),
      sensitivities_(estimate_sensitivities(*unquantized_.source, statistics_, methods_.at("weighting"), workers)) {
  statistics_.histograms = {};  // They are large, and the sensitivities hold all that is needed of them.
}

std::optional<Candidate> Quantizer::make(Allowance allowance) {
  Warnings warnings;
  if (!statistics_.gradient_stops.empty())
    warnings.push_back(
        fmt::format("we have no gradient for its {}, so the layers before that were calibrated without knowing what "
                    "matters to the detections",
                    fmt::join(statistics_.gradient_stops, ", ")));
  // A second candidate is made only if the first lost too much.
  allowance.has_hard_swish = std::exchange(wants_hard_swish_, false);
  const Context context = context_for(allowance, warnings);
  QModel model = run_algorithms(QuantStage::precisions, unquantized_, context);
  if (model.precisions == std::exchange(last_precisions_, model.precisions)) return std::nullopt;
  model = run_algorithms(QuantStage::activations, std::move(model), context);
  model = run_algorithms(QuantStage::weights, std::move(model), context);
  return finish(model, context);
}

Finetuned Quantizer::train(const Candidate& candidate, const TrainingSetup& setup) const {
  Warnings said_already;
  return finetune(*candidate.model, detector_, setup, context_for(candidate.allowance, said_already));
}

Candidate Quantizer::make_like(const Candidate& candidate, const QModel& model) const {
  Warnings said_already;
  Candidate made = finish(model, context_for(candidate.allowance, said_already));
  made.warnings = candidate.warnings;
  return made;
}

Context Quantizer::context_for(Allowance allowance, Warnings& warnings) const {
  const LearnedScales* learned = has_learned_scales(detector_) ? &detector_.learned : nullptr;
  return {methods_, samples_, statistics_, sensitivities_, learned, allowance, workers_, warnings};
}

Candidate Quantizer::finish(const QModel& model, const Context& context) const {
  Candidate candidate = make_candidate(model, context, recipe_, detector_.input.blank());
  candidate.passes.insert(candidate.passes.begin(), float_passes_.begin(), float_passes_.end());
  return candidate;
}

}  // namespace detquant
