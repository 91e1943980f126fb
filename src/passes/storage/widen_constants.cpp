// int8 weights -> DQ -> layer   becomes   float weights -> Q -> DQ -> layer
// int32 bias -> DQ -> layer     becomes   float bias -> layer
#include "graph/edit.hpp"
#include "graph/qdq.hpp"
#include "passes/storage/storage.hpp"

namespace detquant {
namespace {

/// The DQ nodes that read a constant of this type. Their zero points are 0.
std::vector<const Node*> quantized_constants(const Graph& graph, DType dtype) {
  std::vector<const Node*> nodes;
  for (const Node& node : graph.nodes) {
    const Tensor* stored = node.is("DequantizeLinear") ? graph.constant_input(node, 0) : nullptr;
    if (stored && stored->dtype() == dtype) nodes.push_back(&node);
  }
  return nodes;
}

Tensor dequantized(const Graph& graph, const Node& node) {
  const Tensor& quantized = graph.constants.at(node.inputs[0]);
  const Shape& shape = quantized.shape();
  const std::vector<float> scales = graph.constants.at(node.inputs[1]).floats();
  const std::size_t run =
      scales.size() == 1 ? 1 : element_count({shape.begin() + node.axis(1, shape.size()) + 1, shape.end()});
  std::vector<float> values = quantized.floats();
  for (std::size_t index = 0; index < values.size(); ++index) values[index] *= scales[index / run % scales.size()];
  return {shape, values};
}

}  // namespace

void widen_weights(Graph& graph) {
  Builder builder(graph);
  for (const Node* dequantize : quantized_constants(graph, DType::int8)) {
    graph.constants.at(dequantize->inputs[0]) = dequantized(graph, *dequantize);
    Node node = *dequantize;
    node.inputs[0] = add_quantize(builder, dequantize->inputs, dequantize->attributes);
    builder.add(std::move(node));
  }
  builder.finish();
}

void widen_biases(Graph& graph) {
  std::map<std::string, std::string> floats;
  for (const Node* dequantize : quantized_constants(graph, DType::int32)) {
    graph.constants.at(dequantize->inputs[0]) = dequantized(graph, *dequantize);
    floats[dequantize->output()] = dequantize->inputs[0];
  }
  for (Node& node : graph.nodes) {
    for (std::string& input : node.inputs) {
      if (floats.contains(input)) input = floats.at(input);
    }
  }
  tidy(graph);
}

}  // namespace detquant
