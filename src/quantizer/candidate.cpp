#include "quantizer/candidate.hpp"

#include <algorithm>
#include <functional>

#include "algorithms/predicted_error.hpp"
#include "calibrate/range_search.hpp"
#include "fp16/convert.hpp"

namespace detquant {
namespace {

/// As many as a summary has room for.
constexpr std::size_t layers_named = 5;

std::map<std::string, float> clipping_of(const QModel& model, const Sensitivities& sensitivities) {
  const FusedGraph& source = *model.source;
  std::map<std::string, float> clipping;
  for (TensorId id = 0; id < source.tensors.size(); ++id)
    clipping[source.tensors[id].name] =
        static_cast<float>(range_of(best_qparams(sensitivities[id], true, quint8), quint8).high);
  for (const FusedOp& op : source.ops) {
    if (op.gate) clipping[op.gate->output()] = 1;
    if (op.clip) clipping[op.unclipped().output()] = clipping.at(op.clip->output());
  }
  return clipping;
}

Plan plan_of(const QModel& model, const PredictedError& error) {
  Plan plan;
  for (const OpId layer : model.source->layers()) {
    std::string reason = model.layers[layer].reason;
    if (reason.empty())
      reason = fmt::format("it makes {:.1f}% of the predicted error", 100 * error.share_of(model, layer));
    plan.layers.push_back({model.source->layer_name(layer), model.precisions[layer], reason});
  }
  for (const auto& [tensor, range] : model.shared.ranges)
    plan.ranges.emplace_back(model.source->tensors[tensor].name, range);
  return plan;
}

std::vector<LayerCost> worst_layers_of(const QModel& model, const PredictedError& error) {
  std::vector<LayerCost> layers;
  for (const OpId layer : model.integer_layers())
    layers.push_back({model.source->layer_name(layer), error.share_of(model, layer)});
  std::ranges::stable_sort(layers, std::greater<>(), &LayerCost::share);
  layers.resize(std::min(layers_named, layers.size()));
  return layers;
}

Names named_layers(const QModel& model) {
  Names nodes;
  for (const OpId layer : model.source->layers()) {
    if (model.layers[layer].is_named) nodes.push_back(model.source->ops[layer].node->name);
  }
  return nodes;
}

void count_integer_layers(const QModel& model, const std::map<OpId, LayerTensors>& lowered,
                          const std::optional<NameSet>& confirmed, Candidate& candidate) {
  const FusedGraph& source = *model.source;
  const double all_work = multiply_adds(source.graph, source.shapes);
  for (const auto& [layer, tensors] : lowered) {
    const Node& node = *source.ops[layer].node;
    if (confirmed && !confirmed->contains(tensors.weights) && !confirmed->contains(node.name)) continue;
    const double share = static_cast<double>(multiply_adds(node, source.shapes)) / all_work;
    candidate.integer_layers += 1;
    candidate.integer_share += share;
    if (model.placement.ops[layer].type != quint16) continue;
    candidate.int16_layers += 1;
    candidate.int16_share += share;
  }
  if (const std::size_t missed = lowered.size() - candidate.integer_layers; missed > 0)
    candidate.warnings.push_back(
        fmt::format("this version of the runtime runs {} of the quantized layers in float", missed));
}

}  // namespace

Candidate make_candidate(const QModel& model, const Context& context, const Recipe& recipe, const Tensors& sample) {
  Lowered lowered = lower(model);
  Candidate candidate{.graph = std::move(lowered.graph),
                      .model = std::make_shared<const QModel>(model),
                      .allowance = context.allowance,
                      .layers = model.source->layers().size(),
                      .warnings = context.warnings};
  candidate.passes = run_passes(candidate.graph, recipe.final_passes, sample);
  const auto confirmed =
      recipe.integer_layers ? std::optional(recipe.integer_layers(candidate.graph, sample)) : std::nullopt;
  count_integer_layers(model, lowered.layers, confirmed, candidate);
  if (recipe.narrows_float_layers) {
    Fp16Model narrowed = narrow_float_layers(candidate.graph, context.samples, named_layers(model), context.workers);
    candidate.graph = std::move(narrowed.graph);
    candidate.float_layers = std::move(narrowed.summary);
  }
  if (model.rules.symmetric) candidate.clipping = clipping_of(model, context.sensitivities);
  if (context.learned) return candidate;
  const PredictedError error = predict_error(model, context);
  candidate.plan = plan_of(model, error);
  candidate.worst_layers = worst_layers_of(model, error);
  return candidate;
}

}  // namespace detquant
