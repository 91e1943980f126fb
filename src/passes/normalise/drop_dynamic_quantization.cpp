// x -> DynamicQuantizeLinear -> ConvInteger(W, zero) -> Cast -> Mul(x's scale * W's scale)
// becomes   x -> Conv(W - zero) -> Mul(W's scale)   and likewise for MatMulInteger.
#include "graph/edit.hpp"
#include "passes/normalise/normalise.hpp"

namespace detquant {

void drop_dynamic_quantization(Graph& graph) {
  const Links links(graph);
  Builder builder(graph);
  const auto is_product = [](const Node* node) { return node->is_any({"ConvInteger", "MatMulInteger"}); };
  const auto can_replace = [&](const Node* node) {
    const Node* cast = links.sole_reader(node->output());
    return is_product(node) && graph.constant_input(*node, 1) && cast && cast->is("Cast");
  };
  for (const Node& node : graph.nodes) {
    if (!node.is("DynamicQuantizeLinear") || !std::ranges::all_of(links.readers(node.output()), can_replace)) continue;
    builder.add("Identity", {builder.scalar(1)}, {}, node.outputs[1]);
    for (const Node* product : links.readers(node.output())) {
      const bool is_conv = product->is("ConvInteger");
      std::string weights = builder.cast(product->inputs[1], DType::float32);
      if (product->has_input(3)) {
        const std::string zero = builder.cast(product->inputs[3], DType::float32);
        Shape by_filter(graph.constants.at(product->inputs[1]).shape().size(), 1);
        (is_conv ? by_filter.front() : by_filter.back()) = -1;
        weights = builder.add("Sub", {weights, builder.reshape(zero, by_filter)});
      }
      builder.add({is_conv ? "Conv" : "MatMul",
                   {node.inputs[0], weights},
                   links.sole_reader(product->output())->outputs,
                   product->attributes,
                   product->name});
    }
  }
  builder.finish();
}

}  // namespace detquant
