#include "detector/queries.hpp"

#include <algorithm>
#include <ranges>

#include "detector/anatomy.hpp"
#include "graph/edit.hpp"

namespace detquant {

Names query_choices(const Graph& graph) {
  const Links links(graph);
  const Anatomy anatomy = find_anatomy(graph);
  const auto in_body = [&](const Node* node) -> bool { return anatomy.in_body[links.index(*node)]; };
  Names choices;
  for (const Node& node : graph.nodes) {
    if (node.is("TopK") && std::ranges::any_of(links.readers(node.outputs[1]), in_body))
      choices.push_back(node.outputs[1]);
  }
  return choices;
}

void take_queries_as_inputs(Graph& graph, const Names& choices, Ranking ranking) {
  if (choices.empty()) return;
  for (Node& node : graph.nodes) {
    if (!node.is("TopK") || std::ranges::count(choices, node.outputs[1]) == 0) continue;
    graph.inputs.push_back({node.outputs[1], DType::int64});
    if (ranking == Ranking::kept) graph.outputs.push_back({node.inputs[0]});
    node = {"GatherElements",
            {node.inputs[0], node.outputs[1]},
            {node.outputs[0]},
            {{"axis", node.integer("axis", -1)}},
            node.name};
  }
  tidy(graph);
}

NameSet sampling_positions(const Graph& graph) {
  const Links links(graph);
  NameSet positions;
  const auto is_position = [&](const std::string& tensor) { return positions.contains(tensor); };
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (node.is("GridSample")) {
      positions.insert(node.inputs[1]);
    } else if (std::ranges::any_of(node.outputs, is_position) && !node.is_any({"Shape", "TopK"}) &&
               !is_learned(graph, links, node)) {
      positions.insert(node.inputs.begin(), node.inputs.end());
    }
  }
  return positions;
}

}  // namespace detquant
