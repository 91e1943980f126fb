// Convolutions, pooling, resizing and matrix products.
#include "formats/tflite/read/reader.hpp"

namespace detquant::tflite {
namespace {

/// Rows, then columns.
Ints option_pair(const Reader& reader, const Operator& step, const char* rows, const char* columns) {
  const Ints pair{static_cast<std::int64_t>(step.option(rows, 1)), static_cast<std::int64_t>(step.option(columns, 1))};
  if (std::ranges::min(pair) < 1 || std::ranges::max(pair) > UINT16_MAX)
    reader.refuse(step, fmt::format("its {} or {} is out of range", rows, columns));
  return pair;
}

/// With the padding that it takes for the windows over `large` to make `small`.
Attributes window_attributes(const Reader& reader, const Operator& step, const Ints& kernel, const Shape& large,
                             const Shape& small) {
  const Ints strides = option_pair(reader, step, "stride_h", "stride_w");
  const Ints dilations = option_pair(reader, step, "dilation_h_factor", "dilation_w_factor");
  Ints pads(4);
  for (const std::size_t side : {0, 1}) {
    const std::int64_t reach = (small.at(1 + side) - 1) * strides[side] + (kernel[side] - 1) * dilations[side] + 1;
    const std::int64_t total = static_cast<int>(step.option("padding")) == same_padding
                                   ? std::max<std::int64_t>(0, reach - large.at(1 + side))
                                   : 0;
    pads[side] = total / 2;
    pads[side + 2] = total - total / 2;
  }
  Attributes attributes{{"kernel_shape", kernel}, {"strides", strides}, {"pads", pads}};
  if (dilations != Ints{1, 1}) attributes["dilations"] = dilations;
  return attributes;
}

Names with_bias(Reader& reader, const Operator& step, std::size_t index, Names inputs) {
  if (Reader::has_input(step, index)) inputs.push_back(reader.operand(step, index, {0}));
  return inputs;
}

Stored read_convolution(Reader& reader, const Operator& step) {
  const bool depthwise = step.op == "DEPTHWISE_CONV_2D";
  const Shape& picture = reader.input(step, 0).shape;
  const Shape& weights = reader.input(step, 1).shape;
  Attributes attributes =
      window_attributes(reader, step, {weights.at(1), weights.at(2)}, picture, reader.output(step).shape);
  attributes["group"] = picture.at(3) / (depthwise ? 1 : std::max<std::int64_t>(1, weights.at(3)));
  std::string input = reader.operand(step, 0, channels_first);
  if (const auto border = reader.borders.find(input); border != reader.borders.end()) {
    Ints& pads = std::get<Ints>(attributes.at("pads"));
    std::ranges::transform(pads, border->second.pads, pads.begin(), std::plus<>());
    input = border->second.tensor;
  }
  const std::string filters = reader.operand(step, 1, depthwise ? Order{3, 0, 1, 2} : channels_first);
  return {reader.build.add("Conv", with_bias(reader, step, 2, {input, filters}), attributes), channels_first};
}

Stored read_transposed_convolution(Reader& reader, const Operator& step) {
  const Shape& weights = reader.input(step, 1).shape;
  const Shape& small = reader.input(step, 2).shape;
  const Shape& large = reader.output(step).shape;
  const Ints kernel{weights.at(1), weights.at(2)};
  Attributes attributes = window_attributes(reader, step, kernel, large, small);
  Ints beyond(2);
  for (const std::size_t side : {0, 1}) {
    const std::int64_t reach =
        (small[1 + side] - 1) * option_pair(reader, step, "stride_h", "stride_w")[side] + kernel[side];
    beyond[side] = std::max<std::int64_t>(0, large.at(1 + side) - reach);
  }
  attributes["output_padding"] = beyond;
  const Names inputs{reader.operand(step, 2, channels_first), reader.operand(step, 1, {3, 0, 1, 2})};
  return {reader.build.add("ConvTranspose", with_bias(reader, step, 3, inputs), attributes), channels_first};
}

Stored read_pooling(Reader& reader, const Operator& step) {
  const Attributes attributes =
      window_attributes(reader, step, option_pair(reader, step, "filter_height", "filter_width"),
                        reader.input(step, 0).shape, reader.output(step).shape);
  return {reader.build.add(step.op == "MAX_POOL_2D" ? "MaxPool" : "AveragePool",
                           {reader.operand(step, 0, channels_first)}, attributes),
          channels_first};
}

Stored read_resize(Reader& reader, const Operator& step) {
  const bool nearest = step.op == "RESIZE_NEAREST_NEIGHBOR";
  const Shape sizes = permuted(reader.output(step).shape, channels_first);
  const Shape& before = reader.input(step, 0).shape;
  // Whole repeats come out the same with half pixels or without.
  const bool repeats = nearest && sizes[2] % std::max<std::int64_t>(1, before.at(1)) == 0 &&
                       sizes[3] % std::max<std::int64_t>(1, before.at(2)) == 0;
  const std::string mapping = step.option("align_corners") != 0                    ? "align_corners"
                              : step.option("half_pixel_centers") != 0 && !repeats ? "half_pixel"
                                                                                   : "asymmetric";
  const Attributes attributes{{"mode", nearest ? "nearest" : "linear"},
                              {"coordinate_transformation_mode", mapping},
                              {"nearest_mode", mapping == "asymmetric" ? "floor" : "round_prefer_ceil"}};
  return {reader.build.add("Resize", {reader.operand(step, 0, channels_first), "", "", reader.build.integers(sizes)},
                           attributes),
          channels_first};
}

Stored read_blocks(Reader& reader, const Operator& step) {
  const Attributes attributes{{"blocksize", static_cast<std::int64_t>(step.option("block_size"))}};
  return {reader.build.add(step.op == "DEPTH_TO_SPACE" ? "DepthToSpace" : "SpaceToDepth",
                           {reader.operand(step, 0, channels_first)}, attributes),
          channels_first};
}

Stored read_fully_connected(Reader& reader, const Operator& step) {
  if (step.option("weights_format") != 0) reader.refuse(step, "its weights are shuffled");
  Builder& build = reader.build;
  const Array& input = reader.input(step, 0);
  const Array& output = reader.output(step);
  std::string rows = reader.operand(step, 0, plain_order(input.shape.size()));
  const std::int64_t width = reader.input(step, 1).shape.at(1);
  if (input.shape.size() != 2 || input.shape[1] != width)
    rows = reader.rounded(build.reshape(rows, {-1, width}), input);
  std::string product =
      build.add("Gemm", with_bias(reader, step, 2, {rows, reader.operand(step, 1, {0, 1})}), {{"transB", 1}});
  if (output.shape.size() != 2) product = build.reshape(reader.rounded(product, output), output.shape);
  return {product, plain_order(output.shape.size())};
}

Stored read_matrix_product(Reader& reader, const Operator& step) {
  const auto operand = [&](std::size_t index, const char* adjoint) {
    Order order = plain_order(reader.input(step, index).shape.size());
    if (step.option(adjoint) != 0) std::swap(order.at(order.size() - 2), order.at(order.size() - 1));
    return reader.operand(step, index, order);
  };
  return {reader.build.add("MatMul", {operand(0, "adj_x"), operand(1, "adj_y")}),
          plain_order(reader.output(step).shape.size())};
}

}  // namespace

ReadRules layer_readers() {
  return {{"CONV_2D", read_convolution},
          {"DEPTHWISE_CONV_2D", read_convolution},
          {"TRANSPOSE_CONV", read_transposed_convolution},
          {"MAX_POOL_2D", read_pooling},
          {"AVERAGE_POOL_2D", read_pooling},
          {"RESIZE_BILINEAR", read_resize},
          {"RESIZE_NEAREST_NEIGHBOR", read_resize},
          {"DEPTH_TO_SPACE", read_blocks},
          {"SPACE_TO_DEPTH", read_blocks},
          {"FULLY_CONNECTED", read_fully_connected},
          {"BATCH_MATMUL", read_matrix_product}};
}

}  // namespace detquant::tflite
