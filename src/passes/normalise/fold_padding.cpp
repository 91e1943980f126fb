// x -> Pad(zeros around the picture) -> Conv or AveragePool   becomes   x -> Conv or AveragePool with more `pads`
#include "graph/edit.hpp"
#include "passes/normalise/normalise.hpp"

namespace detquant {

std::optional<Ints> zero_border(const Graph& graph, const Node* node) {
  if (!node || !node->is("Pad") || node->text("mode", "constant") != "constant" || node->has_input(3))
    return std::nullopt;
  const Tensor* amounts = graph.constant_input(*node, 1);
  if (!amounts || amounts->size() != 8 || (node->has_input(2) && graph.scalar_input(*node, 2) != 0.F))
    return std::nullopt;
  const Ints pads = amounts->integers();
  if (std::ranges::min(pads) < 0 || pads[0] + pads[1] + pads[4] + pads[5] > 0) return std::nullopt;
  return Ints{pads[2], pads[3], pads[6], pads[7]};
}

void fold_padding(Graph& graph) {
  const Links links(graph);
  for (Node& node : graph.nodes) {
    if (!node.is_any({"Conv", "AveragePool"}) || node.text("auto_pad", "NOTSET").starts_with("SAME")) continue;
    const Node* pad = links.producer(node.inputs[0]);
    const std::optional<Ints> border = zero_border(graph, pad);
    if (!border) continue;
    Ints pads = node.attribute("pads", Ints(4));
    if (node.is("AveragePool")) {
      const bool fits_window = std::ranges::max(*border) < std::ranges::min(node.attribute("kernel_shape", Ints{0}));
      if (pads != Ints(4) || node.integer("ceil_mode", 0) != 0 || !fits_window) continue;
      node.attributes["count_include_pad"] = 1;
    }
    std::ranges::transform(pads, *border, pads.begin(), std::plus<>());
    node.attributes["pads"] = pads;
    node.attributes.erase("auto_pad");
    node.inputs[0] = pad->inputs[0];
  }
  tidy(graph);
}

}  // namespace detquant
