#include <algorithm>

#include "autograd/rules.hpp"
#include "graph/operators.hpp"
#include "graph/permute.hpp"

namespace detquant {
namespace {

Tensor turned_filters(const Vjp& at, const ConvGeometry& geometry) {
  const auto weights = at.graph.constants.at(at.node.inputs[1]).values<float>();
  Tensor turned(DType::float32, {at.x_shape[1], geometry.group_filters(), geometry.kernel[0], geometry.kernel[1]});
  const auto values = turned.writable<float>();
  for (std::int64_t filter = 0; filter < geometry.filters; ++filter) {
    for (std::int64_t within = 0; within < geometry.group_channels; ++within) {
      const std::int64_t channel = filter / geometry.group_filters() * geometry.group_channels + within;
      const float* taps = &weights[(filter * geometry.group_channels + within) * geometry.taps()];
      std::reverse_copy(
          taps, taps + geometry.taps(),
          &values[(channel * geometry.group_filters() + filter % geometry.group_filters()) * geometry.taps()]);
    }
  }
  return turned;
}

Gradient conv_input(const Vjp& at) {
  const ConvGeometry geometry = conv_geometry(at.node, at.shapes);
  const bool strided = geometry.stride != ConvGeometry::Pair{1, 1};
  Ints pads(4);
  Ints unread(2);
  bool overhangs = false;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::int64_t span = (geometry.kernel[axis] - 1) * geometry.dilation[axis];
    const std::int64_t past_end = (at.y_shape[2 + axis] - 1) * geometry.stride[axis] + span + 1 -
                                  geometry.pad_before[axis] - at.x_shape[2 + axis];
    pads[axis] = geometry.pad_before[axis];
    pads[2 + axis] = std::max<std::int64_t>(past_end, 0);
    unread[axis] = std::max<std::int64_t>(-past_end, 0);
    overhangs = overhangs || std::max(pads[axis], pads[2 + axis]) > span;
  }
  Attributes attributes{{"group", geometry.groups},
                        {"dilations", Ints(geometry.dilation.begin(), geometry.dilation.end())}};
  if (strided || overhangs || !is_plain_conv(at.graph, at.node)) {
    attributes.insert({{"strides", Ints(geometry.stride.begin(), geometry.stride.end())},
                       {"pads", pads},
                       {"output_padding", unread}});
    return at.build.add("ConvTranspose", {at.gradient, at.node.inputs[1]}, attributes);
  }
  // A convolution with the filters turned round is the same, and its kernels are faster.
  for (std::size_t side = 0; side < 4; ++side)
    pads[side] = (geometry.kernel[side % 2] - 1) * geometry.dilation[side % 2] - pads[side];
  attributes["pads"] = pads;
  return at.build.add("Conv", {at.gradient, at.build.constant(turned_filters(at, geometry))}, attributes);
}

/// For filters that vary, as in a tracker's correlation: the input convolved with the gradient, with the batch and
/// each group's channels changing places.
Gradient conv_filters(const Vjp& at) {
  const ConvGeometry geometry = conv_geometry(at.node, at.shapes);
  const Shape& input = at.shapes.at(at.node.inputs[0]).shape;
  const std::string grouped =
      at.build.reshape(at.node.inputs[0], {input[0], geometry.groups, geometry.group_channels, input[2], input[3]});
  const std::string maps = at.build.reshape(at.build.transpose(grouped, {2, 1, 0, 3, 4}),
                                            {geometry.group_channels, geometry.groups * input[0], input[2], input[3]});
  Ints pads(4);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::int64_t reach =
        (at.y_shape[2 + axis] - 1) * geometry.stride[axis] + (geometry.kernel[axis] - 1) * geometry.dilation[axis] + 1;
    pads[axis] = geometry.pad_before[axis];
    pads[2 + axis] = std::max<std::int64_t>(0, reach - input[2 + axis] - pads[axis]);
  }
  const std::string sums = at.build.add("Conv", {maps, at.build.transpose(at.gradient, {1, 0, 2, 3})},
                                        {{"group", geometry.groups},
                                         {"pads", pads},
                                         {"strides", Ints(geometry.dilation.begin(), geometry.dilation.end())},
                                         {"dilations", Ints(geometry.stride.begin(), geometry.stride.end())}});
  return at.build.transpose(at.build.slice(at.build.slice(sums, 2, 0, at.x_shape[2]), 3, 0, at.x_shape[3]),
                            {1, 0, 2, 3});
}

Gradient convolution(const Vjp& at) {
  if (at.y_shape.size() != 4 || at.input > 1) return std::nullopt;
  return at.input == 0 ? conv_input(at) : conv_filters(at);
}

Gradient transposed_conv(const Vjp& at) {
  if (at.input != 0) return std::nullopt;
  Attributes attributes = at.node.attributes;
  attributes.erase("output_padding");
  attributes.erase("output_shape");
  return at.build.add("Conv", {at.gradient, at.node.inputs[1]}, attributes);
}

Gradient matmul(const Vjp& at) {
  const std::string& other = at.node.inputs[1 - at.input];
  Ints order = arange(0, std::ssize(at.shapes.at(other).shape));
  if (at.x_shape.size() < 2) return std::nullopt;
  if (order.size() < 2) {
    Shape column = at.x_shape;
    column.back() = 1;
    return at.input == 0 ? std::optional(at.times(at.build.reshape(at.gradient, column), other)) : std::nullopt;
  }
  std::swap(order[order.size() - 2], order.back());
  const std::string turned = at.build.transpose(other, order);
  Shape shape = at.y_shape;
  std::copy(at.x_shape.end() - 2, at.x_shape.end(), shape.end() - 2);
  return at.summed_to_input(
      at.build.add("MatMul", at.input == 0 ? Names{at.gradient, turned} : Names{turned, at.gradient}), shape);
}

Gradient gemm(const Vjp& at) {
  if (at.input != 0 || at.node.integer("transA", 0) != 0) return std::nullopt;
  return at.build.add("Gemm", {at.gradient, at.node.inputs[1]},
                      {{"transB", 1 - at.node.integer("transB", 0)}, {"alpha", at.node.attribute("alpha", 1.F)}});
}

}  // namespace

Rules linear_rules() {
  return {{"Conv", convolution}, {"ConvTranspose", transposed_conv}, {"Gemm", gemm}, {"MatMul", matmul}};
}

}  // namespace detquant
