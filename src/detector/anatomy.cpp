#include "detector/anatomy.hpp"

#include <cmath>
#include <functional>

#include "graph/operators.hpp"

namespace detquant {
namespace {

/// The constant that a tensor is, or is a quantized form of.
const Tensor* weights_behind(const Graph& graph, const Links& links, const std::string& tensor) {
  const Node* producer = links.producer(tensor);
  if (!producer) return graph.constant(tensor);
  // A float layer may store its weights as bytes, behind a Cast and a Mul.
  const bool only_scales = producer->is("Mul") && graph.constant(producer->inputs[1]);
  return only_scales || restates(*producer) ? weights_behind(graph, links, producer->inputs[0]) : nullptr;
}

bool follows_softmax(const Links& links, const std::string& tensor) {
  const Node* producer = links.producer(tensor);
  while (producer && (rearranges(*producer) || restates(*producer))) producer = links.producer(producer->inputs[0]);
  return producer && ends_softmax(links, *producer);
}

/// A small matrix of 0, ±0.5 and ±1 only reorders a box, or turns its centre and size into corners.
bool converts_boxes(const Tensor& weights) {
  constexpr std::int64_t most_weights = 32 * 32;  // Room for a box and a few more columns.
  return weights.shape().size() == 2 && weights.size() <= most_weights &&
         std::ranges::all_of(weights.floats(), [](float weight) {
           return weight == 0 || std::abs(weight) == 0.5F || std::abs(weight) == 1;
         });
}

}  // namespace

bool ends_softmax(const Links& links, const Node& node) {
  if (!node.is("Div")) return node.is("Softmax") || node.op == "QLinearSoftmax";
  const Node* odds = links.producer(node.inputs.at(0));
  const Node* total = links.producer(node.inputs.at(1));
  return odds && odds->is("Exp") && total && total->is("ReduceSum");
}

const Tensor* learned_weights(const Graph& graph, const Links& links, const Node& node) {
  const bool scaled = node.op == "QLinearConv" || node.op == "QLinearMatMul" || node.op == "QGemm";
  if (!multiplies_integers(node) && !is_linear_layer(node)) return nullptr;
  const Tensor* weights = weights_behind(graph, links, node.inputs.at(scaled ? 3 : 1));
  if (!weights || weights->shape().empty() || (node.is("MatMul") && converts_boxes(*weights))) return nullptr;
  const bool one_output = std::ranges::max(weights->shape()) == weights->size();
  return one_output && follows_softmax(links, node.inputs[0]) ? nullptr : weights;
}

Anatomy find_anatomy(const Graph& graph) {
  const Links links(graph);
  Names learned;
  for (const Node& node : graph.nodes) {
    if (is_learned(graph, links, node)) learned.push_back(node.output());
  }
  Anatomy anatomy{.in_body = std::vector<bool>(graph.nodes.size())};
  for (const Node* node : links.ancestors(learned)) anatomy.in_body[links.index(*node)] = true;
  const auto in_body = [&](const Node* node) -> bool { return anatomy.in_body[links.index(*node)]; };
  for (const std::string& tensor : learned) {
    if (std::ranges::none_of(links.readers(tensor), in_body)) anatomy.head_inputs.push_back(tensor);
  }
  for (const Node& node : graph.nodes) {
    if (!in_body(&node)) anatomy.tail_nodes.push_back(node.name);
  }
  return anatomy;
}

Trace trace_decode(const Graph& graph, const Tensors& inputs) {
  const Links links(graph);
  const Anatomy anatomy = find_anatomy(graph);
  const auto is_in_body = [&](const Node* node) { return anatomy.in_body[links.index(*node)]; };
  return trace(graph, inputs, [&](const std::string& name, const Tensor& tensor) {
    return tensor.shape().size() != 4 || links.is_output(name) || !std::ranges::all_of(links.readers(name), is_in_body);
  });
}

NameSet holding_scores(const Graph& graph) {
  const Links links(graph);
  const Anatomy anatomy = find_anatomy(graph);
  NameSet tensors;
  for (const Node& node : graph.nodes) {
    if (anatomy.in_body[links.index(node)] || node.inputs.empty()) continue;
    const auto holds = [&](const std::string& input) { return tensors.contains(input); };
    const bool passes = node.is_any({"Concat", "ScatterND"})
                            ? std::ranges::any_of(node.inputs, holds)
                            : (rearranges(node) || restates(node) || node.is("TopK")) && holds(node.inputs[0]);
    if (passes || node.is("Sigmoid") || ends_softmax(links, node))
      tensors.insert(node.outputs.begin(), node.is("TopK") ? node.outputs.begin() + 1 : node.outputs.end());
  }
  return tensors;
}

bool joins_scores_with_others(const Graph& graph) {
  const NameSet scores = holding_scores(graph);
  const auto holds = [&](const std::string& tensor) { return scores.contains(tensor); };
  Names outputs = graph.output_names();
  std::erase_if(outputs, std::not_fn(holds));
  return std::ranges::any_of(Links(graph).ancestors(outputs, {}), [&](const Node* node) {
    return node->is_any({"Concat", "ScatterND"}) && holds(node->output()) && !std::ranges::all_of(node->inputs, holds);
  });
}

}  // namespace detquant
