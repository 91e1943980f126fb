#pragma once

#include <map>
#include <vector>

#include "algorithms/context.hpp"
#include "lower/lower.hpp"
#include "quant/plan.hpp"
#include "targets/target.hpp"

namespace detquant {

/// A model that could be handed over, with what is known of it before it is run.
struct Candidate {
  Graph graph;
  std::shared_ptr<const QModel> model;  ///< Null in FP16.
  Allowance allowance;
  Names passes;  ///< Those that changed it.
  Plan plan;
  std::vector<LayerCost> worst_layers;
  std::size_t layers = 0;
  std::size_t integer_layers = 0;  ///< As the runtime confirms them, if it can be asked.
  double integer_share = 0;
  std::size_t int16_layers = 0;
  double int16_share = 0;
  std::optional<HalfSummary> float_layers;  ///< If the recipe narrows them to FP16.
  /// For a symmetric target: where to clip each tensor of the float model, if that is quantized as it stands.
  std::map<std::string, float> clipping;
  Warnings warnings;
};

/// Lowers the model, and runs the recipe's final passes. `sample` is any input.
Candidate make_candidate(const QModel& model, const Context& context, const Recipe& recipe, const Tensors& sample);

}  // namespace detquant
