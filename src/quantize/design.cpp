#include "quantize/design.hpp"

#include <fmt/format.h>

#include "quantize/per_tensor.hpp"

namespace detquant {
namespace {

double share_of(const Body& body, const Design& design, StepId conv) {
  const double total = design.damage.total(design.wiring);
  return total > 0 ? design.damage.of_layer(body, design.wiring, conv) / total : 0;
}

std::string reason_for(const Body& body, const Design& design, const Design& plain, StepId conv) {
  const double before = 100 * share_of(body, plain, conv);
  if (design.precisions[conv] == LayerPrecision::int8)
    return fmt::format("it does {:.1f}% of the predicted damage", 100 * share_of(body, design, conv));
  const char* company = design.precisions[conv] == LayerPrecision::float32 ? "with its neighbours in float"
                                                                           : "with the layers that share its channels";
  return fmt::format("worth its time {}; in plain int8 it did {:.1f}% of the predicted damage", company, before);
}

}  // namespace

std::vector<CodeLimits> code_limits(const Body& body, const Wiring& wiring, const TargetRules& target) {
  std::vector<CodeLimits> limits(body.steps.size());
  for (const StepId conv : body.convolutions()) {
    const Step& step = body.steps[conv];
    limits[conv] = {conv_geometry(*step.node, body.shapes),
                    wiring.fused(step.outputs[0]) ? target.fused_pairs : target.pairs};
  }
  return limits;
}

Design work_out(const Problem& problem, const Precisions& precisions) {
  const Body& body = problem.body;
  const TargetRules& target = problem.target;
  Design design{precisions, wire_up(body, precisions, target)};
  design.ties = find_ties(body, design.wiring, target);
  design.ranges = choose_ranges(body, design.wiring, design.ties, problem.model, problem.methods, target.symmetric,
                                problem.workers);
  for (auto& [base, range] : design.ranges.bases) {
    if (problem.constraints.ranges.contains(base)) range = problem.constraints.ranges.at(base);
  }
  design.encodings = encode(body, design.wiring, design.ties, design.ranges, problem.model, target);
  design.limits = code_limits(body, design.wiring, target);
  if (target.per_tensor) share_weight_scales(problem, design);
  design.damage = predict_damage(body, design.wiring, design.encodings, problem.model, problem.methods, design.limits);
  return design;
}

std::vector<LayerCost> rank_layers(const Body& body, const Design& design) {
  std::vector<LayerCost> layers;
  for (const StepId conv : body.convolutions()) {
    if (design.wiring.integer[conv]) layers.push_back({body.layer_name(conv), share_of(body, design, conv)});
  }
  std::ranges::stable_sort(layers, std::greater<>(), &LayerCost::share);
  return layers;
}

Plan plan_of(const Problem& problem, const Design& design, const Design& plain) {
  const Body& body = problem.body;
  Plan plan;
  for (const StepId conv : body.convolutions()) {
    const auto given = problem.constraints.layers.find(conv);
    const bool chosen = given == problem.constraints.layers.end();
    plan.layers.push_back(
        chosen ? LayerPlan{body.layer_name(conv), design.precisions[conv], reason_for(body, design, plain, conv)}
               : given->second);
  }
  for (const auto& [base, range] : design.ranges.bases) plan.ranges.emplace_back(body.wires[base].name, range);
  return plan;
}

}  // namespace detquant
