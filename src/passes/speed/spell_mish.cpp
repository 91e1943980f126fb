// Tanh(Softplus(x))   becomes   2 / (1 + s * s) - 1,  where s = Sigmoid(-x)
// That is the gate of Mish, which YOLOv4 has. ONNX Runtime computes Softplus one number at a time, which takes longer
// than that model's convolutions.
#include "graph/edit.hpp"
#include "passes/speed/speed.hpp"

namespace detquant {

void spell_mish(Graph& graph, const Shapes& shapes) {
  const Links links(graph);
  Builder build(graph);
  const auto add_gate = [&](const std::string& input, const std::string& output) {
    const std::string low = build.add("Sigmoid", {build.add("Neg", {input})});
    const std::string divisor = build.add("Add", {build.add("Mul", {low, low}), build.scalar(1)});
    return build.add("Sub", {build.add("Div", {build.scalar(2), divisor}), build.scalar(1)}, {}, output);
  };
  for (const Node& node : graph.nodes) {
    if (!node.is_any({"Mish", "Softplus"})) continue;
    const auto type = shapes.find(node.output());
    if (type == shapes.end() || type->second.dtype != DType::float32) continue;
    const Node* reader = links.sole_reader(node.output());
    if (node.is("Mish")) {
      build.add("Mul", {node.inputs[0], add_gate(node.inputs[0], {})}, {}, node.output());
    } else if (reader && reader->is("Tanh")) {
      add_gate(node.inputs[0], reader->output());
    }
  }
  build.finish();
}

}  // namespace detquant
