// Q(uint8, zero) -> DQ   becomes   Q(int8, zero - 128) -> DQ
#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "passes/storage/storage.hpp"

namespace detquant {
namespace {

Tensor lowered_by_128(const Tensor& quantized) {
  Tensor result(DType::int8, quantized.shape());
  std::ranges::transform(quantized.values<std::uint8_t>(), result.writable<std::int8_t>().begin(),
                         [](int value) { return static_cast<std::int8_t>(value - 128); });
  return result;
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
    if (!zero || zero->dtype() != DType::uint8 || is_weights_of_layer(graph, links, node) != weights ||
        !is_inner(node.is("QuantizeLinear") ? node.output() : node.inputs[0]))
      continue;
    node.inputs[2] = builder.constant(lowered_by_128(*zero), "zero_point");
    if (const Tensor* quantized = graph.constant_input(node, 0); quantized && quantized->dtype() == DType::uint8)
      node.inputs[0] = builder.constant(lowered_by_128(*quantized), node.inputs[0]);
  }
  builder.finish();
}

}  // namespace

void sign_activations(Graph& graph) { make_signed(graph, false); }

void sign_weights(Graph& graph) { make_signed(graph, true); }

}  // namespace detquant
