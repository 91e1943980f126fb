#include "graph/edit.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/fail.hpp"

namespace detquant {
namespace {

Node without_replaced_outputs(const Node& node, const Links& links) {
  Node kept = node;
  for (std::string& output : kept.outputs) {
    if (!output.empty() && links.producer(output) != &node) output += "_replaced";
  }
  return kept;
}

/// Depth first from each node in turn, which keeps an order that is already valid.
std::vector<Node> sorted(const Graph& graph, const Links& links, const std::vector<const Node*>& needed) {
  enum class Mark { waiting, open, placed };
  std::vector<Mark> marks(graph.nodes.size(), Mark::waiting);
  std::vector<Node> order;
  std::vector<const Node*> stack(needed.rbegin(), needed.rend());
  while (!stack.empty()) {
    const Node& node = *stack.back();
    Mark& mark = marks[links.index(node)];
    if (mark != Mark::waiting) {
      if (mark == Mark::open) order.push_back(without_replaced_outputs(node, links));
      mark = Mark::placed;
      stack.pop_back();
      continue;
    }
    mark = Mark::open;
    const Names reads = node.reads();
    for (const std::string& input : std::views::reverse(reads)) {
      const Node* producer = links.producer(input);
      if (!producer) continue;
      if (marks[links.index(*producer)] == Mark::open) {
        fail("{}: the graph has a cycle through node '{}' ({})", graph.label, node.name, node.op);
      }
      stack.push_back(producer);
    }
  }
  return order;
}

Tensors needed_constants(const Graph& graph, const std::vector<Node>& nodes) {
  Tensors constants;
  NameSet made;
  for (const Value& input : graph.inputs) made.insert(input.name);
  const auto need = [&](const std::string& name) {
    if (made.contains(name)) return;
    const Tensor* constant = graph.constant(name);
    if (!constant) fail("{}: nothing in the graph makes the tensor '{}'", graph.label, name);
    constants.emplace(name, *constant);
  };
  for (const Node& node : nodes) {
    std::ranges::for_each(node.reads(), need);
    made.insert(node.outputs.begin(), node.outputs.end());
  }
  std::ranges::for_each(graph.output_names(), need);
  return constants;
}

}  // namespace

void tidy(Graph& graph) {
  const Links links(graph);
  std::vector<Node> nodes = sorted(graph, links, links.ancestors(graph.output_names()));
  graph.constants = needed_constants(graph, nodes);
  graph.nodes = std::move(nodes);
}

Graph slice(const Graph& graph, const std::vector<Value>& inputs, const Names& outputs) {
  Graph part{.inputs = inputs, .opset = graph.opset, .other_opsets = graph.other_opsets, .label = graph.label};
  NameSet given;
  for (const Value& input : inputs) given.insert(input.name);
  for (const std::string& output : outputs) part.outputs.push_back({output});
  for (const Node* node : Links(graph).ancestors(outputs, given)) part.nodes.push_back(*node);
  // A Split may be needed for one output, while another of its outputs is given.
  for (Node& node : part.nodes) {
    for (std::string& output : node.outputs) {
      if (given.contains(output)) output = Builder(part).fresh("unread");
    }
  }
  part.constants = graph.constants;
  part.constants = needed_constants(part, part.nodes);
  return part;
}

void rename(Graph& graph, const std::string& from, const std::string& to) {
  for (Node& node : graph.nodes) {
    std::ranges::replace(node.inputs, from, to);
    std::ranges::replace(node.outputs, from, to);
  }
  for (auto* values : {&graph.inputs, &graph.outputs}) {
    for (Value& value : *values) value.name = value.name == from ? to : value.name;
  }
  if (auto constant = graph.constants.extract(from)) graph.constants.emplace(to, constant.mapped());
}

void rename_all(Graph& graph, const std::function<std::string(const std::string&)>& new_name) {
  for (Node& node : graph.nodes) {
    for (Names* names : {&node.inputs, &node.outputs}) {
      for (std::string& name : *names) name = name.empty() ? name : new_name(name);
    }
  }
  for (auto* values : {&graph.inputs, &graph.outputs}) {
    for (Value& value : *values) value.name = new_name(value.name);
  }
  for (const auto& [name, tensor] : std::exchange(graph.constants, {})) graph.constants.emplace(new_name(name), tensor);
}

void take_name(Graph& graph, const std::string& from, const std::string& to) {
  if (from == to) return;
  const std::string inside = Builder(graph).fresh(to + "_inside");
  rename_all(graph, [&, old = from](const std::string& name) { return name == old ? to : name == to ? inside : name; });
}

void drop_unread_inputs(Graph& graph) {
  const Links links(graph);
  std::erase_if(graph.inputs,
                [&](const Value& input) { return links.readers(input.name).empty() && !links.is_output(input.name); });
}

Builder::Builder(Graph& graph) : graph_(graph) {
  for (const Node& node : graph.nodes) {
    taken_.insert(node.name);
    taken_.insert(node.outputs.begin(), node.outputs.end());
  }
  for (const Value& input : graph.inputs) taken_.insert(input.name);
  for (const Value& output : graph.outputs) taken_.insert(output.name);
  for (const auto& [name, tensor] : graph.constants) taken_.insert(name);
}

std::string Builder::fresh(const std::string& hint) {
  std::string name = hint;
  while (!taken_.insert(name).second) name = fmt::format("{}_{}", hint, ++next_number_[hint]);
  return name;
}

std::string Builder::constant(Tensor value, const std::string& hint) {
  std::string name = fresh(hint);
  graph_.constants.emplace(name, std::move(value));
  return name;
}

std::string Builder::add(const std::string& op, Names inputs, Attributes attributes, std::string output) {
  if (output.empty()) output = fresh(op + "_output");
  add(Node{op, std::move(inputs), {output}, std::move(attributes)});
  return output;
}

void Builder::add(Node node) {
  if (node.name.empty()) node.name = fresh(node.op);
  nodes_.push_back(std::move(node));
}

std::string Builder::slice(const std::string& tensor, std::int64_t axis, std::int64_t begin, std::int64_t end) {
  return add("Slice", {tensor, integers({begin}), integers({end}), integers({axis})});
}

std::string Builder::gather(const std::string& tensor, std::int64_t axis, const Ints& indices, std::string output) {
  return add("Gather", {tensor, integers(indices)}, {{"axis", axis}}, std::move(output));
}

std::string Builder::reduce_max(const std::string& tensor, std::int64_t axis, bool keep_axis) {
  Attributes attributes;
  if (!keep_axis) attributes["keepdims"] = std::int64_t{0};
  if (graph_.opset >= 18) return add("ReduceMax", {tensor, integers({axis})}, attributes);
  attributes["axes"] = Ints{axis};
  return add("ReduceMax", {tensor}, attributes);
}

void Builder::finish() {
  std::ranges::move(nodes_, std::back_inserter(graph_.nodes));
  nodes_.clear();
  tidy(graph_);
}

}  // namespace detquant
