// Q(uint8, zero) -> DQ   becomes   Q(int8, zero - 128) -> DQ,   and the same with 16 bits
#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "graph/qdq.hpp"
#include "passes/storage/storage.hpp"

namespace detquant {
namespace {

bool is_unsigned(const Tensor* tensor) {
  return tensor && (tensor->dtype() == DType::uint8 || tensor->dtype() == DType::uint16);
}

Tensor as_signed(const Tensor& quantized) {
  const QType type{qtype_of(quantized.dtype()).bits, true};
  std::vector<int> values;
  for (const std::int64_t value : quantized.integers()) values.push_back(static_cast<int>(value) + type.min());
  return quantized_tensor(type, quantized.shape(), values);
}

bool is_weights_of_layer(const Graph& graph, const Links& links, const Node& node) {
  const Node* reader = links.sole_reader(node.output());
  return graph.constant(node.inputs[0]) && reader && is_linear_layer(*reader);
}

void make_signed(Graph& graph, bool weights) {
  const Links links(graph);
  Builder builder(graph);
  // The graph's own inputs and outputs keep their type.
  const auto is_inner = [&](const std::string& quantized) {
    const Node* maker = links.producer(quantized);
    return graph.constant(quantized) || (maker && maker->is("QuantizeLinear") && !links.is_output(quantized));
  };
  for (Node& node : graph.nodes) {
    const Tensor* zero = is_qdq(node) ? graph.constant_input(node, 2) : nullptr;
    if (!is_unsigned(zero) || is_weights_of_layer(graph, links, node) != weights ||
        !is_inner(node.is("QuantizeLinear") ? node.output() : node.inputs[0]))
      continue;
    node.inputs[2] = builder.constant(as_signed(*zero), "zero_point");
    if (const Tensor* quantized = graph.constant_input(node, 0); is_unsigned(quantized))
      node.inputs[0] = builder.constant(as_signed(*quantized), node.inputs[0]);
  }
  builder.finish();
}

}  // namespace

void sign_activations(Graph& graph) { make_signed(graph, false); }

void sign_weights(Graph& graph) { make_signed(graph, true); }

}  // namespace detquant
