// LayerNormalization(x, w, b)   becomes   (x - mean) / Sqrt(variance + epsilon) * w + b
// TFLite has no operator for it.
#include "graph/edit.hpp"
#include "graph/permute.hpp"
#include "passes/storage/storage.hpp"

namespace detquant {

void spell_layer_norm(Graph& graph, const Shapes& shapes) {
  Builder build(graph);
  for (const Node& node : graph.nodes) {
    if (!node.is("LayerNormalization") || node.outputs.size() > 1) continue;
    const TensorType& type = shapes.at(node.output());
    const Ints axes = arange(node.axis(-1, type.shape.size()), std::ssize(type.shape));
    // Its axes became an input in opset 18.
    const auto mean = [&](const std::string& tensor) {
      return graph.opset >= 18 ? build.add("ReduceMean", {tensor, build.integers(axes)})
                               : build.add("ReduceMean", {tensor}, {{"axes", axes}});
    };
    const std::string epsilon = build.cast(build.scalar(node.attribute("epsilon", 1e-5F)), type.dtype);
    const std::string centred = build.add("Sub", {node.inputs[0], mean(node.inputs[0])});
    const std::string variance = build.add("Add", {mean(build.add("Mul", {centred, centred})), epsilon});
    const std::string unit = build.add("Div", {centred, build.add("Sqrt", {variance})});
    const std::string scaled = build.add("Mul", {unit, node.inputs[1]}, {}, node.has_input(2) ? "" : node.output());
    if (node.has_input(2)) build.add("Add", {scaled, node.inputs[2]}, {}, node.output());
  }
  build.finish();
}

}  // namespace detquant
