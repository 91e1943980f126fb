#include "algorithms/algorithms.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <ranges>

namespace detquant {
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

/// These two change what is observed, before any algorithm runs.
constexpr std::array calibration_methods{Method{"augmentation"}, Method{"weighting"}};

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
    {QuantStage::activations, SourceKind::floats, share_weight_scales},
    {QuantStage::activations, SourceKind::quantized, keep_learned_activations},

    {QuantStage::weights, SourceKind::any, round_weights},
    {QuantStage::weights, SourceKind::quantized, keep_learned_weights},
    {QuantStage::weights, SourceKind::any, quantize_other_nodes},
    {QuantStage::weights, SourceKind::floats, gptq, {{"refit", Effort::normal}, {"feedback", Effort::normal}}},
};

}  // namespace

Methods methods_for(Effort effort, const Names& without) {
  Methods methods;
  const auto add = [&](const Method& method) { methods[method.name] = effort >= method.least_effort; };
  std::ranges::for_each(calibration_methods, add);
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
