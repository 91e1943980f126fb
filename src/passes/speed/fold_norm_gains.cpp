// LayerNormalization(x, w, b) * g   becomes   LayerNormalization(x, w * g, b * g)
// where g has one number for each channel. Equalization before a linear layer then takes no time, as in SmoothQuant.
#include <algorithm>
#include <functional>

#include "graph/edit.hpp"
#include "passes/speed/speed.hpp"

namespace detquant {

void fold_norm_gains(Graph& graph) {
  const Links links(graph);
  Builder build(graph);
  for (const Node& node : graph.nodes) {
    const Node* product = node.is("LayerNormalization") ? links.sole_reader(node.output()) : nullptr;
    const Tensor* gains = product && product->is("Mul") ? graph.constant_input(*product, 1) : nullptr;
    if (!gains || node.outputs.size() > 1) continue;
    const auto is_alike = [&](const std::string& name) {
      return graph.constant(name) && graph.constant(name)->shape() == gains->shape();
    };
    if (gains->dtype() != DType::float32 || !std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_alike))
      continue;
    Node norm = node;
    norm.outputs = product->outputs;
    for (std::size_t index = 1; index < norm.inputs.size(); ++index) {
      std::vector<float> values = graph.constants.at(norm.inputs[index]).floats();
      std::ranges::transform(values, gains->values<float>(), values.begin(), std::multiplies());
      norm.inputs[index] = build.constant(Tensor(gains->shape(), values), norm.inputs[index]);
    }
    build.add(std::move(norm));
  }
  build.finish();
}

}  // namespace detquant
