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

/// The same for filters that vary, in one group.
std::string turned_in_graph(const Vjp& at, const ConvGeometry& geometry) {
  const std::string swapped = at.build.transpose(at.node.inputs[1], {1, 0, 2, 3});
  if (geometry.taps() == 1) return swapped;
  const auto both = [&](std::int64_t value) { return at.build.integers({value, value}); };
  return at.build.add("Slice", {swapped, both(-1), both(INT32_MIN), at.build.integers({2, 3}), both(-1)});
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
  const bool is_plain = is_plain_conv(at.graph, at.node);
  if (strided || overhangs || (!is_plain && geometry.groups > 1)) {
    attributes.insert({{"strides", Ints(geometry.stride.begin(), geometry.stride.end())},
                       {"pads", pads},
                       {"output_padding", unread}});
    return at.build.add("ConvTranspose", {at.gradient, at.node.inputs[1]}, attributes);
  }
  // A convolution with the filters turned round is the same, and its kernels are faster.
  for (std::size_t side = 0; side < 4; ++side)
    pads[side] = (geometry.kernel[side % 2] - 1) * geometry.dilation[side % 2] - pads[side];
  attributes["pads"] = pads;
  const std::string turned = is_plain ? at.build.constant(turned_filters(at, geometry)) : turned_in_graph(at, geometry);
  return at.build.add("Conv", {at.gradient, turned}, attributes);
}

/// For one group: at each tap, the gradient times the inputs that the tap has read. Matrix products are far faster
/// than a convolution whose kernel is a whole map.
Gradient dense_filters(const Vjp& at, const ConvGeometry& geometry) {
  const Shape& input = at.shapes.at(at.node.inputs[0]).shape;
  Ints pads(8);
  Ints spans(2);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    spans[axis] = (at.y_shape[2 + axis] - 1) * geometry.stride[axis] + 1;
    pads[2 + axis] = geometry.pad_before[axis];
    pads[6 + axis] = std::max<std::int64_t>(
        0, spans[axis] + (geometry.kernel[axis] - 1) * geometry.dilation[axis] - input[2 + axis] - pads[2 + axis]);
  }
  const bool is_padded = pads != Ints(8);
  const std::string padded =
      is_padded ? at.build.add("Pad", {at.node.inputs[0], at.build.integers(pads)}) : at.node.inputs[0];
  const auto as_rows = [&](const std::string& maps, std::int64_t channels) {
    return at.build.reshape(input[0] == 1 ? maps : at.build.transpose(maps, {1, 0, 2, 3}), {channels, -1});
  };
  const std::string gradient = as_rows(at.gradient, geometry.filters);
  Names taps;
  for (std::int64_t tap = 0; tap < geometry.taps(); ++tap) {
    const std::int64_t top = tap / geometry.kernel[1] * geometry.dilation[0];
    const std::int64_t left = tap % geometry.kernel[1] * geometry.dilation[1];
    const bool reads_all = geometry.taps() == 1 && !is_padded && input[2] == at.y_shape[2] && input[3] == at.y_shape[3];
    const std::string read =
        reads_all
            ? padded
            : at.build.add("Slice", {padded, at.build.integers({top, left}),
                                     at.build.integers({top + spans[0], left + spans[1]}), at.build.integers({2, 3}),
                                     at.build.integers({geometry.stride[0], geometry.stride[1]})});
    taps.push_back(at.build.add("Gemm", {gradient, as_rows(read, input[1])}, {{"transB", std::int64_t{1}}}));
  }
  const std::string by_tap = at.build.reshape(at.build.concat(taps, 0), {geometry.taps(), -1});
  return at.build.reshape(at.build.transpose(by_tap, {1, 0}), at.x_shape);
}

/// For filters that vary, as in a tracker's correlation: the input convolved with the gradient, with the batch and
/// each group's channels changing places.
Gradient conv_filters(const Vjp& at) {
  const ConvGeometry geometry = conv_geometry(at.node, at.shapes);
  if (geometry.groups == 1) return dense_filters(at, geometry);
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
  if (at.node.integer("transA", 0) != 0) return std::nullopt;
  if (at.input == 2) return at.summed_to_input(at.times(at.gradient, at.node.attribute("beta", 1.F)), at.y_shape);
  const std::int64_t is_turned = at.node.integer("transB", 0);
  const float alpha = at.node.attribute("alpha", 1.F);
  if (at.input == 0)
    return at.build.add("Gemm", {at.gradient, at.node.inputs[1]}, {{"transB", 1 - is_turned}, {"alpha", alpha}});
  const std::string& rows = at.node.inputs[0];
  return at.build.add("Gemm", is_turned != 0 ? Names{at.gradient, rows} : Names{rows, at.gradient},
                      {{"transA", std::int64_t{1}}, {"alpha", alpha}});
}

}  // namespace

Rules linear_rules() {
  return {{"Conv", convolution}, {"ConvTranspose", transposed_conv}, {"Gemm", gemm}, {"MatMul", matmul}};
}

}  // namespace detquant
