// Operators that combine many values of one tensor.
#include <algorithm>

#include "autograd/rules.hpp"
#include "graph/operators.hpp"
#include "graph/permute.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

Ints axes_from(std::int64_t first, const Shape& shape) { return arange(first, std::ssize(shape)); }

/// The shape of a reduction's result, with the reduced axes kept.
Shape kept_shape(const Vjp& at) {
  if (at.y_shape.size() == at.x_shape.size()) return at.y_shape;
  const Tensor* listed = at.graph.constant_input(at.node, 1);
  const Ints axes = listed ? listed->integers() : at.node.attribute("axes", axes_from(0, at.x_shape));
  Shape kept = at.x_shape;
  for (const std::int64_t axis : axes) kept[axis < 0 ? axis + kept.size() : axis] = 1;
  return kept;
}

std::string kept(const Vjp& at, const std::string& reduced) { return at.build.reshape(reduced, kept_shape(at)); }

Gradient sum(const Vjp& at) { return at.build.add("Expand", {kept(at, at.gradient), at.build.integers(at.x_shape)}); }

Gradient mean(const Vjp& at) {
  return at.times(*sum(at),
                  static_cast<float>(element_count(at.y_shape)) / static_cast<float>(element_count(at.x_shape)));
}

Gradient extreme(const Vjp& at) { return at.times(at.mask("Equal", at.x, kept(at, at.y)), kept(at, at.gradient)); }

Gradient softmax(const Vjp& at) {
  const std::string weighted = at.times(at.gradient, at.y);
  return at.minus(weighted, at.times(at.y, at.build.add("ReduceSum",
                                                        {weighted, at.build.integers({at.node.integer("axis", -1)})})));
}

/// With n the normalised input and h the gradient at it: (h - mean(h) - n * mean(h * n)) / deviation.
Gradient normalization(const Vjp& at) {
  if (at.input != 0 || at.y != at.node.output()) return std::nullopt;
  const bool by_layer = at.node.is("LayerNormalization");
  const std::int64_t first = by_layer ? at.node.axis(-1, at.x_shape.size()) : 2;
  const auto count = static_cast<float>(element_count({at.x_shape.begin() + first, at.x_shape.end()}));
  const auto average = [&](const std::string& tensor) {
    return at.times(at.build.add("ReduceSum", {tensor, at.build.integers(axes_from(first, at.x_shape))}), 1 / count);
  };
  const std::string centred = at.minus(at.x, average(at.x));
  const std::string epsilon = at.build.scalar(at.node.attribute("epsilon", 1e-5F));
  const std::string deviation = at.apply("Sqrt", at.build.add("Add", {average(at.times(centred, centred)), epsilon}));
  const std::string normalised = at.build.add("Div", {centred, deviation});
  Shape channels(at.x_shape.size() - 1, 1);
  channels[0] = -1;
  const std::string inner =
      at.times(at.gradient, by_layer ? at.node.inputs[1] : at.build.reshape(at.node.inputs[1], channels));
  return at.build.add(
      "Div", {at.minus(at.minus(inner, average(inner)), at.times(normalised, average(at.times(inner, normalised)))),
              deviation});
}

/// [input places, output places]: the weights of an operator that treats rows and columns apart, along one of them.
using AxisWeights = Tensor (*)(const Vjp&, std::size_t axis);

Tensor pooling_weights(const Vjp& at, std::size_t axis) {
  const std::int64_t inputs = at.x_shape[2 + axis];
  const std::int64_t outputs = at.y_shape[2 + axis];
  const std::int64_t kernel = at.node.attribute("kernel_shape", Ints{})[axis];
  const std::int64_t pad = overhang(at.node, axis, kernel, at.x_shape, at.y_shape).first;
  Tensor weights(DType::float32, {inputs, outputs});
  for (std::int64_t output = 0; output < outputs; ++output) {
    const std::int64_t start = output * at.node.attribute("strides", Ints{1, 1})[axis] - pad;
    const std::int64_t begin = std::max<std::int64_t>(start, 0);
    const std::int64_t end = std::min(start + kernel, inputs);
    const auto count = static_cast<float>(at.node.integer("count_include_pad", 0) != 0 ? kernel : end - begin);
    for (std::int64_t input = begin; input < end; ++input)
      weights.writable<float>()[input * outputs + output] = 1 / count;
  }
  return weights;
}

/// The runtime resizes the rows of an identity matrix, which covers every mode.
Tensor resizing_weights(const Vjp& at, std::size_t axis) {
  const std::int64_t inputs = at.x_shape[2 + axis];
  const std::int64_t outputs = at.y_shape[2 + axis];
  Tensor identity(DType::float32, {1, inputs, 1, inputs});
  for (std::int64_t place = 0; place < inputs; ++place) identity.writable<float>()[place * inputs + place] = 1;
  Graph graph{.nodes = {{"Resize", {"x", "", "", "sizes"}, {"y"}, at.node.attributes}},
              .inputs = {declare("x", DType::float32, identity.shape())},
              .outputs = {{"y"}},
              .constants = {{"sizes", Tensor::list(Ints{1, inputs, 1, outputs})}},
              .opset = at.graph.opset,
              .label = at.graph.label};
  graph.nodes[0].attributes.erase("axes");
  return Tensor({inputs, outputs}, run_once(graph, {{"x", identity}}).at("y").floats());
}

bool is_planar(const Vjp& at) {
  return at.input == 0 && at.x_shape.size() == 4 && at.x_shape[0] == at.y_shape[0] && at.x_shape[1] == at.y_shape[1];
}

template <AxisWeights weights>
Gradient separable(const Vjp& at) {
  if (!is_planar(at)) return std::nullopt;
  const std::string columns = at.build.transpose(at.build.constant(weights(at, 1)), {1, 0});
  return at.build.add("MatMul", {at.build.constant(weights(at, 0)), at.build.add("MatMul", {at.gradient, columns})});
}

/// Nearly every detector doubles its maps by repeating pixels, and halving them linearly averages those four quickly.
Gradient resizing(const Vjp& at) {
  const std::string mapping = at.node.text("coordinate_transformation_mode", "half_pixel");
  if (mapping == "tf_crop_and_resize") return std::nullopt;
  const bool repeats = at.node.text("mode", "nearest") == "nearest" && mapping == "asymmetric" &&
                       at.node.text("nearest_mode", "") == "floor";
  if (!repeats || !is_planar(at) || at.y_shape[2] != 2 * at.x_shape[2] || at.y_shape[3] != 2 * at.x_shape[3])
    return separable<resizing_weights>(at);
  return at.times(at.build.add("Resize", {at.gradient, "", "", at.build.integers(at.x_shape)}, {{"mode", "linear"}}),
                  4);
}

}  // namespace

Rules reduction_rules() {
  return {{"AveragePool", separable<pooling_weights>},
          {"GlobalAveragePool", mean},
          {"GlobalMaxPool", extreme},
          {"InstanceNormalization", normalization},
          {"LayerNormalization", normalization},
          {"ReduceMax", extreme},
          {"ReduceMean", mean},
          {"ReduceMin", extreme},
          {"ReduceSum", sum},
          {"Resize", resizing},
          {"Softmax", softmax}};
}

}  // namespace detquant
