// int8 weights -> DQ -> Conv   becomes   float weights -> Q -> DQ -> Conv
// int32 bias -> DQ -> Conv     becomes   float bias -> Conv
#include "graph/edit.hpp"
#include "graph/qdq.hpp"
#include "passes/storage/storage.hpp"

namespace detquant {
namespace {

/// The DQ nodes that give convolutions this input from a constant. Their zero points are 0.
std::vector<const Node*> quantized_constants(const Graph& graph, std::size_t input) {
  const Links links(graph);
  std::vector<const Node*> nodes;
  for (const Node& conv : graph.nodes) {
    const Node* maker = conv.is("Conv") && conv.has_input(input) ? links.producer(conv.inputs[input]) : nullptr;
    if (maker && maker->is("DequantizeLinear") && graph.constant(maker->inputs[0])) nodes.push_back(maker);
  }
  return nodes;
}

Tensor dequantized(const Graph& graph, const Node& node) {
  const Tensor& quantized = graph.constants.at(node.inputs[0]);
  const std::vector<float> scales = graph.constants.at(node.inputs[1]).floats();
  std::vector<float> values = quantized.floats();
  for (std::size_t index = 0; index < values.size(); ++index)
    values[index] *= scales[index / (values.size() / scales.size())];
  return {quantized.shape(), values};
}

}  // namespace

void widen_weights(Graph& graph) {
  Builder builder(graph);
  for (const Node* dequantize : quantized_constants(graph, 1)) {
    graph.constants.at(dequantize->inputs[0]) = dequantized(graph, *dequantize);
    Node node = *dequantize;
    node.inputs[0] = add_quantize(builder, dequantize->inputs, dequantize->attributes);
    builder.add(std::move(node));
  }
  builder.finish();
}

void widen_biases(Graph& graph) {
  std::map<std::string, std::string> floats;
  for (const Node* dequantize : quantized_constants(graph, 2)) {
    graph.constants.at(dequantize->inputs[0]) = dequantized(graph, *dequantize);
    floats[dequantize->output()] = dequantize->inputs[0];
  }
  for (Node& node : graph.nodes) {
    if (node.has_input(2) && floats.contains(node.inputs[2])) node.inputs[2] = floats.at(node.inputs[2]);
  }
  tidy(graph);
}

}  // namespace detquant
