// With y = scale * (clamp(round(x / scale) + zero point) - zero point), and rounding taken as the identity:
//                inside the range     outside it
//   dy/dx        1                    0
//   dy/dscale    (y - x) / scale      y / scale
//   dy/dzero     0                    -scale
#include "autograd/fake_quantize.hpp"

#include "graph/permute.hpp"

namespace detquant {
namespace {

/// Rounding moves a value by half a step at most. The rest allows for the error of floats.
constexpr float most_rounding = 0.501F;

// The three gradients share most of their nodes, which the runtime then merges.
Gradient straight_through(const Vjp& at) {
  if (at.node.integer("clips", 1) == 0) return at.gradient;
  const std::string& values = at.node.inputs[0];
  const std::string& scales = at.node.inputs[1];
  Shape channels(at.y_shape.size(), 1);
  Ints others = arange(0, std::ssize(at.y_shape));
  if (const std::int64_t count = element_count(at.shapes.at(scales).shape); count > 1) {
    const std::int64_t axis = at.node.axis(1, at.y_shape.size());
    channels[axis] = count;
    std::erase(others, axis);
  }
  const std::string reach = at.times(at.build.reshape(scales, channels), most_rounding);
  const std::string inside = at.mask("Less", at.apply("Abs", at.minus(at.y, values)), reach);
  const std::string passed = at.times(at.gradient, inside);
  const auto by_channel = [&](const std::string& tensor) {
    return at.build.reshape(at.build.add("ReduceSum", {tensor, at.build.integers(others)}), at.x_shape);
  };
  if (at.input == 0) return passed;
  if (at.input == 2) return at.times(by_channel(at.minus(passed, at.gradient)), scales);
  return at.build.add("Div", {by_channel(at.times(at.gradient, at.minus(at.y, at.times(values, inside)))), scales});
}

}  // namespace

const Rules& rules_with_fake_quantize() {
  static const Rules rules = [] {
    Rules all = all_rules();
    all["FakeQuantize"] = straight_through;
    return all;
  }();
  return rules;
}

void spell_fake_quantize(Graph& graph) {
  Builder build(graph);
  for (const Node& node : graph.nodes) {
    if (!node.is("FakeQuantize")) continue;
    const Attributes axis{{"axis", node.integer("axis", 1)}};
    const std::string zero_points = build.cast(node.inputs[2], DType::uint8);
    const std::string quantized = build.add("QuantizeLinear", {node.inputs[0], node.inputs[1], zero_points}, axis);
    build.add("DequantizeLinear", {quantized, node.inputs[1], zero_points}, axis, node.output());
  }
  build.finish();
}

}  // namespace detquant
