// Operators whose results are values of their inputs.
#include <algorithm>

#include "autograd/rules.hpp"
#include "graph/permute.hpp"

namespace detquant {
namespace {

Gradient concat(const Vjp& at) {
  const std::int64_t axis = at.node.axis(0, at.y_shape.size());
  std::int64_t begin = 0;
  for (std::size_t earlier = 0; earlier < at.input; ++earlier)
    begin += at.shapes.at(at.node.inputs[earlier]).shape[axis];
  return at.build.slice(at.gradient, axis, begin, begin + at.x_shape[axis]);
}

/// Runs the node on its elements' numbers to learn where each came from. Number 0 collects what padding added.
Gradient scattered(const Vjp& at) {
  if (at.input != 0) return std::nullopt;
  const std::int64_t count = element_count(at.x_shape);
  const std::string one = at.build.constant(Tensor::scalar<std::int64_t>(1));
  const std::string numbers =
      at.build.reshape(at.build.add("Range", {one, at.build.constant(Tensor::scalar(count + 1)), one}), at.x_shape);
  Node copy = at.node;
  copy.name.clear();
  if (at.node.is("MaxPool")) copy.outputs.resize(2);
  for (std::string& output : copy.outputs) output = at.build.fresh("places");
  std::string places = copy.outputs[std::ranges::find(at.node.outputs, at.y) - at.node.outputs.begin()];
  if (at.node.is("MaxPool")) {
    places = at.build.add("Add", {copy.outputs[1], one});
  } else if (at.node.is("TopK")) {
    places = at.build.add("GatherElements", {numbers, copy.outputs[1]}, {{"axis", at.node.integer("axis", -1)}});
  } else {
    // ONNX Runtime moves blocks of doubles, but not of integers.
    const bool moves_blocks = at.node.is_any({"DepthToSpace", "SpaceToDepth"});
    copy.inputs[0] = moves_blocks ? at.build.cast(numbers, DType::float64) : numbers;
    if (moves_blocks) places = at.build.cast(places, DType::int64);
    if (at.node.is("Pad")) copy.inputs.resize(2);
  }
  at.build.add(std::move(copy));
  const std::string zeros = at.build.add("ConstantOfShape", {at.build.integers({count + 1})});
  const std::string sums =
      at.build.add("ScatterElements", {zeros, at.build.reshape(places, {-1}), at.build.reshape(at.gradient, {-1})},
                   {{"reduction", "add"}});
  return at.build.reshape(at.build.slice(sums, 0, 1, count + 1), at.x_shape);
}

/// For one unbroken part along one axis, which is far faster to pad than to scatter.
Gradient padded(const Vjp& at) {
  const std::size_t axis = std::ranges::mismatch(at.x_shape, at.y_shape).in1 - at.x_shape.begin();
  if (axis == at.x_shape.size() || (at.node.is("Slice") && !at.graph.scalar_input(at.node, 1))) return scattered(at);
  std::int64_t begin = 0;
  if (at.node.is("Split")) {
    for (auto earlier = at.node.outputs.begin(); *earlier != at.y; ++earlier)
      begin += at.shapes.at(*earlier).shape[axis];
  } else {
    const float start = at.graph.scalar_input(at.node, 1).value();
    if (start < 0 || (at.node.has_input(4) && at.graph.scalar_input(at.node, 4) != 1.F)) return scattered(at);
    begin = static_cast<std::int64_t>(start);
  }
  Ints pads(2 * at.x_shape.size());
  pads[axis] = begin;
  pads[at.x_shape.size() + axis] = at.x_shape[axis] - at.y_shape[axis] - begin;
  return at.build.add("Pad", {at.gradient, at.build.integers(pads)});
}

Gradient reshaped(const Vjp& at) { return at.build.reshape(at.gradient, at.x_shape); }

Gradient transposed(const Vjp& at) {
  return at.node.attributes.contains("perm")
             ? at.build.transpose(at.gradient, places_of(at.node.attribute("perm", Ints{})))
             : scattered(at);
}

}  // namespace

Rules move_rules() {
  Rules rules{{"Concat", concat}, {"Slice", padded}, {"Split", padded}, {"Transpose", transposed}};
  for (const char* op : {"Flatten", "Reshape", "Squeeze", "Unsqueeze"}) rules[op] = reshaped;
  for (const char* op : {"DepthToSpace", "Expand", "Gather", "GatherElements", "GatherND", "MaxPool", "Pad",
                         "SpaceToDepth", "Tile", "TopK"})
    rules[op] = scattered;
  return rules;
}

}  // namespace detquant
