#include "graph/output_values.hpp"

#include "graph/operators.hpp"

namespace detquant {

OutputValues::OutputValues(const Graph& graph) {
  const Links links(graph);
  for (const Value& output : graph.outputs) {
    if (const std::optional<QParams> qparams = edge_qparams(graph, links, output)) qparams_[output.name] = *qparams;
  }
}

Tensors OutputValues::of(Tensors outputs) const {
  for (const auto& [name, qparams] : qparams_) {
    std::vector<float> values = outputs.at(name).floats();
    for (float& value : values) value = (value - qparams.zero_point) * qparams.scale;
    outputs[name] = Tensor(outputs[name].shape(), values);
  }
  return outputs;
}

}  // namespace detquant
