// Conv(x[N, C, L])   becomes   Squeeze(Conv(Unsqueeze(x)[N, C, 1, L]))
// The quantizer and TFLite know only two-dimensional convolutions, and the kernels are the same.
#include "graph/edit.hpp"
#include "passes/speed/speed.hpp"

namespace detquant {

void widen_conv1d(Graph& graph, const Shapes& /*shapes*/) {
  const Links links(graph);
  Builder build(graph);
  for (const Node& node : graph.nodes) {
    const Tensor* weights = node.is("Conv") ? graph.constant_input(node, 1) : nullptr;
    if (!weights || weights->shape().size() != 3) continue;
    const Shape& shape = weights->shape();
    const std::string rows = build.integers({2});
    Node conv = node;
    conv.inputs[0] = build.add("Unsqueeze", {node.inputs[0], rows});
    conv.inputs[1] = build.constant(weights->reshaped({shape[0], shape[1], 1, shape[2]}), node.inputs[1]);
    conv.outputs = {build.fresh(node.output())};
    for (auto& [key, value] : conv.attributes) {
      const Ints* old = std::get_if<Ints>(&value);
      if (old) value = key == "pads" ? Ints{0, old->front(), 0, old->back()} : Ints{1, old->front()};
    }
    // A Relu fuses with the convolution only if it follows it directly.
    const Node* reader = links.sole_reader(node.output());
    const bool has_relu = reader && reader->is("Relu");
    const std::string result = has_relu ? build.add("Relu", conv.outputs) : conv.output();
    build.add("Squeeze", {result, rows}, {}, has_relu ? reader->output() : node.output());
    build.add(std::move(conv));
  }
  build.finish();
}

}  // namespace detquant
