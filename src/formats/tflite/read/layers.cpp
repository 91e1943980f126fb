// Convolutions, pooling, resizing and matrix products.
#include "formats/tflite/read/reader.hpp"

namespace detquant::tflite {
namespace {

/// Rows, then columns.
Ints option_pair(const Reader& reader, const Operator& op, const char* rows, const char* columns) {
  const Ints pair{static_cast<std::int64_t>(op.option(rows, 1)), static_cast<std::int64_t>(op.option(columns, 1))};
  if (std::ranges::min(pair) < 1 || std::ranges::max(pair) > UINT16_MAX)
    reader.refuse(op, fmt::format("its {} or {} is out of range", rows, columns));
  return pair;
}

/// With the padding that it takes for the windows over `large` to make `small`.
Attributes window_attributes(const Reader& reader, const Operator& op, const Ints& kernel, const Shape& large,
                             const Shape& small) {
  const Ints strides = option_pair(reader, op, "stride_h", "stride_w");
  const Ints dilations = option_pair(reader, op, "dilation_h_factor", "dilation_w_factor");
  Ints pads(4);
  for (const std::size_t side : {0, 1}) {
    const std::int64_t reach = (small.at(1 + side) - 1) * strides[side] + (kernel[side] - 1) * dilations[side] + 1;
    const std::int64_t total = static_cast<int>(op.option("padding")) == same_padding
                                   ? std::max<std::int64_t>(0, reach - large.at(1 + side))
                                   : 0;
    pads[side] = total / 2;
    pads[side + 2] = total - total / 2;
  }
  Attributes attributes{{"kernel_shape", kernel}, {"strides", strides}, {"pads", pads}};
  if (dilations != Ints{1, 1}) attributes["dilations"] = dilations;
  return attributes;
}

Names with_bias(Reader& reader, const Operator& op, std::size_t index, Names inputs) {
  if (Reader::has_input(op, index)) inputs.push_back(reader.operand(op, index, {0}));
  return inputs;
}

Stored read_convolution(Reader& reader, const Operator& op) {
  const bool depthwise = op.is("DEPTHWISE_CONV_2D");
  const Shape& picture = reader.input(op, 0).shape;
  const Shape& weights = reader.input(op, 1).shape;
  Attributes attributes =
      window_attributes(reader, op, {weights.at(1), weights.at(2)}, picture, reader.output(op).shape);
  attributes["group"] = picture.at(3) / (depthwise ? 1 : std::max<std::int64_t>(1, weights.at(3)));
  std::string input = reader.operand(op, 0, channels_first);
  if (const auto border = reader.borders.find(input); border != reader.borders.end()) {
    Ints& pads = std::get<Ints>(attributes.at("pads"));
    std::ranges::transform(pads, border->second.pads, pads.begin(), std::plus<>());
    input = border->second.tensor;
  }
  const std::string filters = reader.operand(op, 1, depthwise ? Order{3, 0, 1, 2} : channels_first);
  return {reader.build.add("Conv", with_bias(reader, op, 2, {input, filters}), attributes), channels_first};
}

Stored read_transposed_convolution(Reader& reader, const Operator& op) {
  const Shape& weights = reader.input(op, 1).shape;
  const Shape& small = reader.input(op, 2).shape;
  const Shape& large = reader.output(op).shape;
  const Ints kernel{weights.at(1), weights.at(2)};
  Attributes attributes = window_attributes(reader, op, kernel, large, small);
  Ints beyond(2);
  for (const std::size_t side : {0, 1}) {
    const std::int64_t reach =
        (small[1 + side] - 1) * option_pair(reader, op, "stride_h", "stride_w")[side] + kernel[side];
    beyond[side] = std::max<std::int64_t>(0, large.at(1 + side) - reach);
  }
  attributes["output_padding"] = beyond;
  const Names inputs{reader.operand(op, 2, channels_first), reader.operand(op, 1, {3, 0, 1, 2})};
  return {reader.build.add("ConvTranspose", with_bias(reader, op, 3, inputs), attributes), channels_first};
}

Stored read_pooling(Reader& reader, const Operator& op) {
  const Attributes attributes = window_attributes(reader, op, option_pair(reader, op, "filter_height", "filter_width"),
                                                  reader.input(op, 0).shape, reader.output(op).shape);
  return {reader.build.add(op.is("MAX_POOL_2D") ? "MaxPool" : "AveragePool", {reader.operand(op, 0, channels_first)},
                           attributes),
          channels_first};
}

Stored read_resize(Reader& reader, const Operator& op) {
  const bool nearest = op.is("RESIZE_NEAREST_NEIGHBOR");
  const Shape sizes = permuted(reader.output(op).shape, channels_first);
  const Shape& before = reader.input(op, 0).shape;
  // Whole repeats come out the same with half pixels or without.
  const bool repeats = nearest && sizes[2] % std::max<std::int64_t>(1, before.at(1)) == 0 &&
                       sizes[3] % std::max<std::int64_t>(1, before.at(2)) == 0;
  const std::string mapping = op.option("align_corners") != 0                    ? "align_corners"
                              : op.option("half_pixel_centers") != 0 && !repeats ? "half_pixel"
                                                                                 : "asymmetric";
  const Attributes attributes{{"mode", nearest ? "nearest" : "linear"},
                              {"coordinate_transformation_mode", mapping},
                              {"nearest_mode", mapping == "asymmetric" ? "floor" : "round_prefer_ceil"}};
  return {reader.build.add("Resize", {reader.operand(op, 0, channels_first), "", "", reader.build.integers(sizes)},
                           attributes),
          channels_first};
}

Stored read_blocks(Reader& reader, const Operator& op) {
  const Attributes attributes{{"blocksize", static_cast<std::int64_t>(op.option("block_size"))}};
  return {reader.build.add(op.is("DEPTH_TO_SPACE") ? "DepthToSpace" : "SpaceToDepth",
                           {reader.operand(op, 0, channels_first)}, attributes),
          channels_first};
}

Stored read_fully_connected(Reader& reader, const Operator& op) {
  if (op.option("weights_format") != 0) reader.refuse(op, "its weights are shuffled");
  Builder& build = reader.build;
  const Array& input = reader.input(op, 0);
  const Array& output = reader.output(op);
  std::string rows = reader.operand(op, 0, plain_order(input.shape.size()));
  const std::int64_t width = reader.input(op, 1).shape.at(1);
  if (input.shape.size() != 2 || input.shape[1] != width)
    rows = reader.rounded(build.reshape(rows, {-1, width}), input);
  std::string product =
      build.add("Gemm", with_bias(reader, op, 2, {rows, reader.operand(op, 1, {0, 1})}), {{"transB", 1}});
  if (output.shape.size() != 2) product = build.reshape(reader.rounded(product, output), output.shape);
  return {product, plain_order(output.shape.size())};
}

Stored read_matrix_product(Reader& reader, const Operator& op) {
  const auto operand = [&](std::size_t index, const char* adjoint) {
    Order order = plain_order(reader.input(op, index).shape.size());
    if (op.option(adjoint) != 0) std::swap(order.at(order.size() - 2), order.at(order.size() - 1));
    return reader.operand(op, index, order);
  };
  return {reader.build.add("MatMul", {operand(0, "adj_x"), operand(1, "adj_y")}),
          plain_order(reader.output(op).shape.size())};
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
