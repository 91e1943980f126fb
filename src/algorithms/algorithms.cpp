#include "algorithms/algorithms.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <ranges>

namespace detquant {

/// Mixed precision: spends time where it saves the most predicted error.
QModel search_precisions(QModel model, const Context& context);
/// Makes those layers integer that have learned weights.
QModel keep_learned_precisions(QModel model, const Context& context);

QModel place_quantizers(QModel model, const Context& context);
QModel share_parameters(QModel model, const Context& context);
/// Cross-layer equalization: gives narrow channels finer scales, wherever that costs no time.
QModel equalize(QModel model, const Context& context);
QModel choose_ranges(QModel model, const Context& context);
/// For one weight scale a layer. Where a filter is too large for it, its output channel's equalization scale grows,
/// which hands the difference on to the layers that read that channel.
QModel share_weight_scales(QModel model, const Context& context);
QModel choose_hard_slopes(QModel model, const Context& context);
/// Adds the scales that the target needs and the source lacks, from the samples.
QModel keep_learned_activations(QModel model, const Context& context);

/// Stores the weights of float layers in 8 bits, where that costs next to nothing.
QModel choose_weight_only(QModel model, const Context& context);
QModel round_weights(QModel model, const Context& context);
QModel round_weight_only(QModel model, const Context& context);
QModel keep_learned_weights(QModel model, const Context& context);
/// For a fully integer model: gives the nodes outside the fused ops parameters too. Fails on one with no integer form.
QModel quantize_other_nodes(QModel model, const Context& context);
/// Walks the samples through the quantized graph on the real runtime, and fits each layer as they reach it.
QModel gptq(QModel model, const Context& context);

namespace {

struct Method {
  const char* name;
  Effort least_effort = Effort::quick;
};

enum class SourceKind { any, floats, quantized };

struct Algorithm {
  QuantStage stage;
  SourceKind source;
  QModel (*apply)(QModel, const Context&);
  std::vector<Method> methods;  ///< It runs if it has none, or if one of them is used.
};

/// The first two change what is observed, before any algorithm runs. The last comes after them all.
constexpr std::array other_methods{Method{"augmentation"}, Method{"weighting"}, Method{"training", Effort::normal}};

const Algorithm all_algorithms[] = {
    {QuantStage::precisions,
     SourceKind::floats,
     search_precisions,
     {{"gates", Effort::normal}, {"floats", Effort::normal}}},
    {QuantStage::precisions, SourceKind::quantized, keep_learned_precisions},

    {QuantStage::activations, SourceKind::any, place_quantizers},
    {QuantStage::activations, SourceKind::floats, share_parameters},
    {QuantStage::activations, SourceKind::floats, equalize, {{"equalisation"}}},
    {QuantStage::activations, SourceKind::floats, choose_ranges},
    // The search predicts a hard-swish's error from its slope.
    {QuantStage::activations, SourceKind::floats, choose_hard_slopes},
    {QuantStage::activations, SourceKind::quantized, keep_learned_activations},

    {QuantStage::weights, SourceKind::floats, share_weight_scales},
    // Training may have moved the scales that the slopes are whole steps of.
    {QuantStage::weights, SourceKind::floats, choose_hard_slopes},
    {QuantStage::weights, SourceKind::floats, choose_weight_only, {{"compression"}}},
    {QuantStage::weights, SourceKind::any, round_weights},
    {QuantStage::weights, SourceKind::floats, round_weight_only},
    {QuantStage::weights, SourceKind::quantized, keep_learned_weights},
    {QuantStage::weights, SourceKind::any, quantize_other_nodes},
    {QuantStage::weights, SourceKind::floats, gptq, {{"refit", Effort::normal}, {"feedback", Effort::normal}}},
};

}  // namespace

Methods methods_for(Effort effort, const Names& without) {
  Methods methods;
  const auto add = [&](const Method& method) { methods[method.name] = effort >= method.least_effort; };
  std::ranges::for_each(other_methods, add);
  for (const Algorithm& algorithm : all_algorithms) std::ranges::for_each(algorithm.methods, add);
  for (const std::string& name : without) {
    if (!methods.contains(name)) fail("--without takes {}, not '{}'", fmt::join(std::views::keys(methods), ", "), name);
    methods[name] = false;
  }
  return methods;
}

QModel run_algorithms(QuantStage stage, QModel model, const Context& context) {
  const SourceKind source = context.learned ? SourceKind::quantized : SourceKind::floats;
  const auto is_used = [&](const Method& method) { return context.methods.at(method.name); };
  for (const Algorithm& algorithm : all_algorithms) {
    const bool suits = algorithm.stage == stage && (algorithm.source == SourceKind::any || algorithm.source == source);
    if (suits && (algorithm.methods.empty() || std::ranges::any_of(algorithm.methods, is_used)))
      model = algorithm.apply(std::move(model), context);
  }
  return model;
}

}  // namespace detquant
