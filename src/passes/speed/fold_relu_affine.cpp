// Relu(Conv(x, W, b)) * g + s   becomes   Clip(Conv(x, W * g, b * g + s), s),  for one number g > 0 and one s
// That is the "learnable affine block" of HGNetV2, the backbone of D-FINE and DEIM. Its Mul and Add would take each
// layer's result out of the integers and back.
#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "passes/speed/speed.hpp"

namespace detquant {
namespace {

/// The other operand, if the node has that operator and the other operand is one number.
std::optional<float> single_operand(const Graph& graph, const Node* node, std::string_view op) {
  if (!node || !node->is(op)) return std::nullopt;
  const Tensor* operand = graph.constant_input(*node, graph.constant_input(*node, 1) ? 1 : 0);
  return operand && operand->size() == 1 && operand->shape().size() <= 4 ? std::optional(operand->floats().front())
                                                                         : std::nullopt;
}

}  // namespace

void fold_relu_affine(Graph& graph) {
  const Links links(graph);
  Builder build(graph);
  for (const Node& node : graph.nodes) {
    const Node* relu = is_plain_conv(graph, node) ? links.sole_reader(node.output()) : nullptr;
    const Node* product = relu && relu->is("Relu") ? links.sole_reader(relu->output()) : nullptr;
    const std::optional<float> gain = single_operand(graph, product, "Mul");
    if (!gain || !(*gain > 0)) continue;
    const Node* sum = links.sole_reader(product->output());
    const std::optional<float> shift = single_operand(graph, sum, "Add");
    if (!shift) continue;
    const Tensor& old_weights = graph.constants.at(node.inputs[1]);
    std::vector<float> weights = old_weights.floats();
    std::vector<float> bias = conv_bias(graph, node);
    for (float& weight : weights) weight *= *gain;
    for (float& value : bias) value = value * *gain + *shift;
    Node conv = node;
    conv.inputs = {node.inputs[0], build.constant(Tensor(old_weights.shape(), weights), node.inputs[1]),
                   build.constant(Tensor::list(bias), node.name + "_bias")};
    build.add({"Clip", {conv.output(), build.scalar(*shift)}, sum->outputs, {}, relu->name});
    build.add(std::move(conv));
  }
  build.finish();
}

}  // namespace detquant
