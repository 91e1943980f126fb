#include "quantize/constraints.hpp"

#include <fnmatch.h>

#include "core/fail.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

void add_target_rules(const Body& body, const TargetRules& target, Constraints& constraints) {
  for (const StepId conv : body.convolutions()) {
    const Shape& input = body.wires[body.steps[conv].inputs[0]].shape;
    if (input[1] < target.fewest_input_channels) {
      constraints.layers[conv] = {body.layer_name(conv), LayerPrecision::float32,
                                  "it reads so few channels that float is as fast"};
    } else if (input[2] * input[3] == 1) {
      constraints.layers[conv] = {body.layer_name(conv), LayerPrecision::float32,
                                  "it reads one pooled pixel, which takes no time"};
    }
  }
}

void add_plan(const Body& body, const std::filesystem::path& path, Constraints& constraints) {
  const Plan plan = read_plan(path);
  const std::vector<StepId> convolutions = body.convolutions();
  for (LayerPlan layer : plan.layers) {
    const auto conv = std::ranges::find(convolutions, layer.layer, [&](StepId id) { return body.layer_name(id); });
    if (conv == convolutions.end())
      fail("{}: {} has no convolution whose output is '{}'", path.string(), body.graph.label, layer.layer);
    layer.reason = "the plan said so";
    constraints.layers[*conv] = layer;
  }
  for (const auto& [tensor, range] : plan.ranges) {
    const auto wire = std::ranges::find(body.wires, tensor, &Wire::name);
    if (wire == body.wires.end())
      fail("{}: {} has no tensor '{}' that could be quantized", path.string(), body.graph.label, tensor);
    constraints.ranges[wire - body.wires.begin()] = range;
  }
}

/// A convolution that was split in parts still goes by its old names too.
bool matches(const std::string& pattern, const std::string& name) {
  const auto fits = [&](const std::string& text) {
    return pattern == text || fnmatch(pattern.c_str(), text.c_str(), FNM_NOESCAPE) == 0;
  };
  return fits(name) || fits(name.substr(0, name.rfind("_part")));
}

void add_pattern(const Body& body, const Graph& before_rewrites, const std::string& pattern, Constraints& constraints) {
  bool matched = false;
  for (const StepId conv : body.convolutions()) {
    const std::string& node = body.steps[conv].node->name;
    // One whose channels were reordered has a new output.
    const auto old = std::ranges::find(before_rewrites.nodes, node, &Node::name);
    const bool by_old_output = old != before_rewrites.nodes.end() && matches(pattern, old->output());
    if (!matches(pattern, body.layer_name(conv)) && !matches(pattern, node) && !by_old_output) continue;
    constraints.layers[conv] = {body.layer_name(conv), LayerPrecision::float32, "--keep-float " + pattern};
    matched = true;
  }
  if (matched) return;
  fail(
      "{}: --keep-float '{}' matches no convolution. It must match a whole node or output name, such as '{}'; * stands "
      "for any text",
      body.graph.label, pattern, body.layer_name(body.convolutions().back()));
}

}  // namespace

Constraints gather_constraints(const Body& body, const Graph& before_rewrites, const TargetRules& target,
                               const std::filesystem::path& plan, const std::vector<std::string>& keep_float) {
  Constraints constraints;
  if (!target.full_integer) add_target_rules(body, target, constraints);
  if (!plan.empty()) add_plan(body, plan, constraints);
  for (const std::string& pattern : keep_float) add_pattern(body, before_rewrites, pattern, constraints);
  for (const auto& [conv, layer] : constraints.layers) {
    if (target.full_integer && layer.precision == LayerPrecision::float32)
      fail("{}: it keeps '{}' in float, which --full-integer rules out", plan.string(), layer.layer);
  }
  for (WireId wire = 0; wire < body.wires.size(); ++wire) {
    if (const auto known = target.inputs.find(body.wires[wire].input); known != target.inputs.end())
      constraints.ranges[wire] = range_of(known->second);
  }
  return constraints;
}

}  // namespace detquant
