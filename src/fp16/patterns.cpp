#include "fp16/patterns.hpp"

#include "detector/anatomy.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

bool squares(const Graph& graph, const Node& node) {
  return (node.is("Pow") && graph.scalar_input(node, 1) == 2.F) || (node.is("Mul") && node.inputs[0] == node.inputs[1]);
}

/// Adds the nodes that make or read a statistic, or any tensor of its size that is computed along with it.
void add_statistic(const Graph& graph, const Links& links, const Shapes& shapes, const std::string& statistic,
                   std::set<const Node*>& nodes) {
  const auto size = [&](const std::string& tensor) { return element_count(shapes.at(tensor).shape); };
  std::vector<const Node*> neighbours = links.readers(statistic);
  neighbours.push_back(links.producer(statistic));
  for (const Node* node : neighbours) {
    if (!node || is_learned(graph, links, *node) || !nodes.insert(node).second) continue;
    Names tensors = node->reads();
    tensors.push_back(node->output());
    for (const std::string& tensor : tensors) {
      const bool is_spread = node->is("Expand") && tensor == node->output();
      if (!graph.constant(tensor) && (size(tensor) == size(statistic) || is_spread))
        add_statistic(graph, links, shapes, tensor, nodes);
    }
  }
}

}  // namespace

std::vector<const Node*> normalisation_nodes(const Graph& graph, const Links& links, const Shapes& shapes) {
  std::set<const Node*> nodes;
  for (const Node& node : graph.nodes) {
    const bool averages = node.is_any({"ReduceMean", "ReduceSum", "GlobalAveragePool"});
    const Node* square = averages ? links.producer(node.inputs[0]) : nullptr;
    if (square ? !squares(graph, *square) : !node.is_any({"ReduceL2", "ReduceSumSquare"})) continue;
    add_statistic(graph, links, shapes, node.output(), nodes);
    if (!square) continue;
    nodes.insert(square);
    const Node* centring = links.producer(square->inputs[0]);
    if (centring && centring->is("Sub") &&
        element_count(shapes.at(centring->inputs[1]).shape) == element_count(shapes.at(node.output()).shape))
      add_statistic(graph, links, shapes, centring->inputs[1], nodes);
  }
  return {nodes.begin(), nodes.end()};
}

std::set<const Node*> integer_nodes(const Graph& graph) {
  const Links links(graph);
  const Anatomy anatomy = find_anatomy(graph);
  std::set<const Node*> nodes;
  const auto is_integer = [&](const std::string& tensor) { return nodes.contains(links.producer(tensor)); };
  const auto is_constant = [&](const std::string& tensor) { return tensor.empty() || graph.constant(tensor); };
  for (const Node& node : graph.nodes) {
    const bool follows =
        std::ranges::any_of(node.inputs, is_integer) &&
        std::ranges::all_of(node.inputs, [&](const auto& name) { return is_integer(name) || is_constant(name); });
    const bool fuses = is_linear_layer(node) ? is_integer(node.inputs[1]) && is_learned(graph, links, node)
                                             : follows && !node.is("Cast") && anatomy.in_body[links.index(node)];
    if (fuses || is_qdq(node)) nodes.insert(&node);
  }
  return nodes;
}

std::vector<const Node*> size_nodes(const Graph& graph) {
  NameSet from_values;
  for (const Value& input : graph.inputs) from_values.insert(input.name);
  std::vector<const Node*> nodes;
  for (const Node& node : graph.nodes) {
    if (node.is_any({"Shape", "Size"})) continue;
    if (std::ranges::any_of(node.reads(), [&](const std::string& name) { return from_values.contains(name); })) {
      from_values.insert(node.outputs.begin(), node.outputs.end());
    } else {
      nodes.push_back(&node);
    }
  }
  return nodes;
}

}  // namespace detquant
