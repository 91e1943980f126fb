// Clip(x + 3, 0, 6) / 6                       becomes   HardSigmoid(x)
// HardSwish(x), x * Clip(x + 3, 0, 6) / 6     become    x * HardSigmoid(x)
#include <cmath>

#include "graph/edit.hpp"
#include "passes/normalise/normalise.hpp"

namespace detquant {
namespace {

bool near(std::optional<float> value, float wanted) { return value && std::abs(*value - wanted) <= 1e-3F * wanted; }

/// The other operand, if one of the two is this number.
std::optional<std::string> beside(const Graph& graph, const Node& node, float number) {
  if (near(graph.scalar_input(node, 1), number)) return node.inputs[0];
  if (near(graph.scalar_input(node, 0), number)) return node.inputs[1];
  return std::nullopt;
}

/// x, if the node computes x / 6.
std::optional<std::string> sixth_of(const Graph& graph, const Node& node) {
  if (node.is("Div") && near(graph.scalar_input(node, 1), 6)) return node.inputs[0];
  return node.is("Mul") ? beside(graph, node, 1.F / 6) : std::nullopt;
}

/// x, if the tensor is Clip(x + 3, 0, 6).
std::optional<std::string> ramp_of(const Graph& graph, const Links& links, const std::string& tensor) {
  const Node* clip = links.producer(tensor);
  if (!clip || !clip->is("Clip") || graph.scalar_input(*clip, 1) != 0.F || graph.scalar_input(*clip, 2) != 6.F)
    return std::nullopt;
  const Node* sum = links.producer(clip->inputs[0]);
  return sum && sum->is("Add") ? beside(graph, *sum, 3) : std::nullopt;
}

}  // namespace

void unify_hard_swish(Graph& graph) {
  const Links links(graph);
  Builder builder(graph);
  const auto gate = [&](const std::string& input, const std::string& output = {}) {
    return builder.add("HardSigmoid", {input}, {{"alpha", 1.F / 6}, {"beta", 0.5F}}, output);
  };
  for (const Node& node : graph.nodes) {
    if (node.is("HardSwish")) builder.add("Mul", {node.inputs[0], gate(node.inputs[0])}, {}, node.output());
    const std::optional<std::string> whole = sixth_of(graph, node);
    if (!whole) continue;
    if (const auto input = ramp_of(graph, links, *whole)) gate(*input, node.output());
    const Node* product = links.producer(*whole);
    if (!product || !product->is("Mul")) continue;
    for (const std::size_t side : {0, 1}) {
      if (const auto input = ramp_of(graph, links, product->inputs[side])) {
        builder.add("Mul", {product->inputs[1 - side], gate(*input)}, {}, node.output());
      }
    }
  }
  builder.finish();
}

}  // namespace detquant
