// LayerNormalization(Add(x, y))   becomes   LayerNormalization(Sum(x, y))
// ONNX Runtime would fuse the two into SkipLayerNormalization, whose CPU kernel takes five times as long as they do.
#include <algorithm>

#include "graph/links.hpp"
#include "passes/speed/speed.hpp"

namespace detquant {

void part_sums_from_norms(Graph& graph, const Shapes& shapes) {
  const Links links(graph);
  for (Node& node : graph.nodes) {
    const auto normalises = [](const Node* reader) { return reader->is("LayerNormalization"); };
    if (node.is("Add") && std::ranges::any_of(links.readers(node.output()), normalises) &&
        shapes.at(node.inputs[0]).shape == shapes.at(node.inputs[1]).shape)
      node.op = "Sum";
  }
}

}  // namespace detquant
