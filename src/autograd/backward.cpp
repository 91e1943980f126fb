#include "autograd/backward.hpp"

#include "graph/edit.hpp"

namespace detquant {
namespace {

/// The rules for operators that move data add up gradients with ScatterElements.
constexpr std::int64_t opset_with_scatter_add = 16;

/// The float tensors that are wanted, or that follow from one that is.
NameSet downstream_of(const Graph& graph, const Shapes& shapes, const Names& wanted) {
  NameSet tensors(wanted.begin(), wanted.end());
  for (const Node& node : graph.nodes) {
    if (std::ranges::none_of(node.inputs, [&](const std::string& input) { return tensors.contains(input); })) continue;
    for (const std::string& output : node.outputs) {
      if (!output.empty() && shapes.at(output).dtype == DType::float32) tensors.insert(output);
    }
  }
  return tensors;
}

}  // namespace

Backward make_backward(const Graph& forward, const Shapes& shapes, const Names& starts, const Names& wanted,
                       const Rules& rules) {
  Backward backward{.graph = forward, .shapes = shapes};
  Graph& graph = backward.graph;
  Builder builder(graph);
  graph.opset = std::max(graph.opset, opset_with_scatter_add);

  std::map<std::string, std::string> gradients;
  for (const std::string& start : starts) {
    gradients[start] = backward.output_gradients[start] = builder.fresh("output_gradient");
    graph.inputs.push_back(declare(gradients[start], DType::float32, shapes.at(start).shape));
  }
  const NameSet flowing = downstream_of(forward, shapes, wanted);
  for (auto node = forward.nodes.rbegin(); node != forward.nodes.rend(); ++node) {
    for (std::size_t output = 0; output < node->outputs.size(); ++output) {
      if (!gradients.contains(node->outputs[output])) continue;
      for (std::size_t input = 0; input < node->inputs.size(); ++input) {
        const std::string& name = node->inputs[input];
        if (!flowing.contains(name) || stops_gradients(*node)) continue;
        const auto rule = node->domain.empty() ? rules.find(node->op) : rules.end();
        const std::string& result = node->outputs[output];
        const Gradient part =
            rule == rules.end() ? std::nullopt
                                : rule->second({builder, forward, shapes, *node, input, result, gradients.at(result)});
        if (!part) {
          backward.stops.insert(node->op);
          continue;
        }
        gradients[name] = gradients.contains(name) ? builder.add("Add", {gradients[name], *part}) : *part;
        backward.shapes[*part] = backward.shapes[gradients[name]] = shapes.at(name);
      }
    }
  }
  NameSet outputs;
  for (const std::string& name : wanted) {
    if (gradients.contains(name)) outputs.insert(backward.gradients[name] = gradients[name]);
  }
  for (const std::string& output : outputs) graph.outputs.push_back({output});

  builder.finish();
  return backward;
}

}  // namespace detquant
