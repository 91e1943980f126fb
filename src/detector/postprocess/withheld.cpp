#include "detector/postprocess/withheld.hpp"

#include "core/fail.hpp"
#include "detector/anatomy.hpp"
#include "formats/onnx/onnx.hpp"
#include "graph/edit.hpp"

namespace detquant {
namespace {

bool can_run(const Graph& graph, const Node& node) {
  return node.domain.empty() ? last_change(node.op, graph.opset).has_value()
                             : node.domain.starts_with("com.microsoft") || node.domain.starts_with("ai.onnx");
}

/// The tensors that the nodes read, and that are neither constant nor made by them.
std::vector<Value> open_ends(const Graph& graph) {
  const Links links(graph);
  std::vector<Value> ends;
  for (const Node& node : graph.nodes) {
    for (const std::string& name : node.reads()) {
      if (!links.producer(name) && !graph.constant(name) && std::ranges::count(ends, name, &Value::name) == 0)
        ends.push_back({name, DType::float32});
    }
  }
  return ends;
}

/// Raises the opset. ONNX's version converter knows no custom operators, so it gets only the standard ones.
Graph raised(const Graph& end, std::int64_t opset) {
  Graph standard = end;
  std::erase_if(standard.nodes, [&](const Node& node) { return !can_run(end, node); });
  if (end.opset == opset || standard.nodes.empty()) return end;
  standard.inputs = open_ends(standard);
  standard.outputs.clear();
  for (const Node& node : standard.nodes) {
    for (const std::string& output : node.outputs) standard.outputs.push_back({output, DType::float32});
  }
  Graph result = raise_opset(standard, opset);
  std::ranges::copy_if(end.nodes, std::back_inserter(result.nodes),
                       [&](const Node& node) { return !can_run(end, node); });
  result.constants.insert(end.constants.begin(), end.constants.end());
  result.outputs = end.outputs;
  return result;
}

}  // namespace

std::optional<Withheld> withhold_unrunnable(Graph& graph) {
  const auto first = std::ranges::find_if(graph.nodes, [&](const Node& node) { return !can_run(graph, node); });
  if (first == graph.nodes.end()) return std::nullopt;
  Withheld withheld{graph, fmt::format("the operator {} of domain '{}' (node '{}')", first->op,
                                       first->domain.empty() ? "ai.onnx" : first->domain, first->name)};
  const Links links(graph);
  NameSet behind;
  withheld.graph.nodes.clear();
  for (const Node& node : graph.nodes) {
    if (can_run(graph, node) &&
        std::ranges::none_of(node.reads(), [&](const auto& name) { return behind.contains(name); }))
      continue;
    if (is_learned(graph, links, node) || !links.producer(first->inputs.empty() ? "" : first->inputs[0])) {
      fail("{}: ONNX Runtime cannot run {}, and so none of the layers behind it. Export the model without it",
           graph.label, withheld.cause);
    }
    behind.insert(node.outputs.begin(), node.outputs.end());
    withheld.graph.nodes.push_back(node);
  }
  std::erase_if(graph.outputs, [&](const Value& output) { return behind.contains(output.name); });
  for (const Value& end : open_ends(withheld.graph)) {
    if (links.producer(end.name) && !links.is_output(end.name)) graph.outputs.push_back({end.name});
  }
  tidy(graph);
  return withheld;
}

Graph reattach(Graph graph, const Withheld& withheld) {
  if (graph.opset < withheld.graph.opset) graph = raise_opset(graph, withheld.graph.opset);
  Graph end = raised(withheld.graph, graph.opset);
  // Its own tensors keep their names, which the graph may have come to use.
  Builder names(graph);
  const Links links(graph);
  NameSet own;
  for (const Node& node : end.nodes) {
    own.insert(node.outputs.begin(), node.outputs.end());
    for (const std::string& name : node.reads()) {
      if (end.constant(name)) own.insert(name);
    }
  }
  for (const std::string& name : own) {
    if (graph.constant(name) || links.producer(name)) rename(graph, name, names.fresh(name));
    if (end.constant(name)) graph.constants.emplace(name, *end.constant(name));
  }
  for (Node& node : end.nodes) {
    node.name = names.fresh(node.name);
    graph.nodes.push_back(node);
  }
  graph.outputs = end.outputs;
  graph.other_opsets.insert(withheld.graph.other_opsets.begin(), withheld.graph.other_opsets.end());
  tidy(graph);
  return graph;
}

}  // namespace detquant
