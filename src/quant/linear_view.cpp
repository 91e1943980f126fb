#include "quant/linear_view.hpp"

#include "graph/permute.hpp"

namespace detquant {
namespace {

std::optional<LinearView> view_of_transposed(const Node& node, const Shape& weights) {
  // With groups, one axis of the weights does not count the filters, so they could not have a scale each.
  if (weights.size() != 4 || node.integer("group", 1) != 1 || node.attributes.contains("output_shape") ||
      node.text("auto_pad", "NOTSET") != "NOTSET")
    return std::nullopt;
  const auto pair = [&](const char* key, std::int64_t usual) {
    const Ints values = node.attribute(key, Ints(2, usual));
    return ConvGeometry::Pair{values[0], values[1]};
  };
  return LinearView{.geometry = {1,
                                 weights[1],
                                 weights[0],
                                 {weights[2], weights[3]},
                                 pair("strides", 1),
                                 pair("dilations", 1),
                                 pair("pads", 0)},
                    .is_transposed = true,
                    .filter_axis = 1};
}

std::optional<LinearView> view_of_product(const Node& node, const Shape& weights) {
  if (weights.size() != 2 || node.integer("transA", 0) != 0 || node.attribute("alpha", 1.F) != 1 ||
      node.attribute("beta", 1.F) != 1)
    return std::nullopt;
  const std::int64_t filter_axis = node.integer("transB", 0) != 0 ? 0 : 1;
  return LinearView{.geometry = {1, weights[filter_axis], weights[1 - filter_axis], {1, 1}, {1, 1}, {1, 1}},
                    .has_channels_last = true,
                    .takes_bias = node.is("Gemm"),
                    .filter_axis = filter_axis};
}

}  // namespace

std::pair<std::size_t, std::size_t> LinearView::position_of(std::size_t place) const {
  const std::size_t kernel = place / geometry.taps();
  const std::size_t inner = filter_axis == 0 ? geometry.group_channels : geometry.filters;
  const std::size_t filter = filter_axis == 0 ? kernel / inner : kernel % inner;
  const std::size_t channel = filter_axis == 0 ? kernel % inner : kernel / inner;
  return {filter, place % geometry.taps() * geometry.group_channels + channel};
}

Shape LinearView::filter_shape() const {
  Shape shape(weights.shape().size(), 1);
  shape[filter_axis] = geometry.filters;
  return shape;
}

std::int64_t LinearView::input_place(std::size_t axis, std::int64_t output_place, std::int64_t tap) const {
  const std::int64_t offset = tap * geometry.dilation[axis] - geometry.pad_before[axis];
  const std::int64_t stride = geometry.stride[axis];
  if (!is_transposed) return output_place * stride + offset;
  return (output_place - offset) % stride == 0 ? (output_place - offset) / stride : -1;
}

std::optional<LinearView> linear_view(const Graph& graph, const Shapes& shapes, const Node& node) {
  const Tensor* weights = graph.constant_input(node, 1);
  const Tensor* bias = graph.constant_input(node, 2);
  if (!weights || weights->dtype() != DType::float32 || (node.has_input(2) && !bias)) return std::nullopt;
  std::optional<LinearView> view;
  if (is_plain_conv(graph, node)) view = LinearView{conv_geometry(node, shapes)};
  if (node.is("ConvTranspose")) view = view_of_transposed(node, weights->shape());
  if (node.is_any({"MatMul", "Gemm"})) view = view_of_product(node, weights->shape());
  if (!view || (bias && bias->shape() != Shape{view->geometry.filters})) return std::nullopt;
  view->weights = *weights;
  view->bias = bias ? bias->floats() : std::vector<float>(view->geometry.filters);
  return view;
}

Shape as_feature_map(const Shape& shape, bool has_channels_last) {
  return has_channels_last ? Shape{1, shape.back(), element_count(shape) / shape.back(), 1} : shape;
}

Tensor as_feature_map(const Tensor& tensor, bool has_channels_last) {
  if (!has_channels_last) return tensor;
  const Shape map = as_feature_map(tensor.shape(), true);
  return permuted(tensor.reshaped({map[2], map[1]}), {1, 0}).reshaped(map);
}

}  // namespace detquant
