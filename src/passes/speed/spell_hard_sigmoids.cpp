// HardSigmoid(x)   becomes   Clip(x + beta / alpha, 0, 1 / alpha) * alpha
// OpenVINO has only a slow reference kernel for the operator, but fuses this form into the convolution before it.
#include <cmath>

#include "graph/edit.hpp"
#include "passes/speed/speed.hpp"

namespace detquant {

void spell_hard_sigmoids(Graph& graph, const Shapes& shapes) {
  Builder builder(graph);
  for (const Node& node : graph.nodes) {
    const float slope = node.attribute("alpha", 0.2F);
    if (!node.is("HardSigmoid") || slope <= 0 || shapes.at(node.output()).dtype != DType::float32) continue;
    // Exporters write a sixth with few digits, and OpenVINO looks for exactly 3 and 6.
    const float width = std::abs(6 * slope - 1) < 1e-4F ? 6 : 1 / slope;
    const std::string raised =
        builder.add("Add", {node.inputs[0], builder.scalar(node.attribute("beta", 0.5F) * width)});
    const std::string ramp = builder.add("Clip", {raised, builder.scalar(0), builder.scalar(width)});
    builder.add("Mul", {ramp, builder.scalar(1 / width)}, {}, node.output());
  }
  builder.finish();
}

}  // namespace detquant
