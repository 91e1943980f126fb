// Pooling and resizing.
#include <cmath>

#include "formats/tflite/write/writer.hpp"
#include "graph/operators.hpp"

namespace detquant::tflite {
namespace {

Held picture_operand(Writer& writer, const Node& node) {
  if (writer.shape(node.inputs[0]).size() != 4) writer.refuse(node, "it does not have two dimensions");
  return writer.out.arranged(writer.operand(node, 0), channels_last);
}

auto overhang_of(const Writer& writer, const Node& node, const Ints& kernel, std::size_t side) {
  return overhang(node, side, kernel[side], writer.shape(node.inputs[0]), writer.shape(node.output()));
}

Ints overhangs(const Writer& writer, const Node& node, const Ints& kernel) {
  const auto [top, bottom] = overhang_of(writer, node, kernel, 0);
  const auto [left, right] = overhang_of(writer, node, kernel, 1);
  return {0, 0, top, left, 0, 0, bottom, right};
}

/// TFLite's SAME keeps a window for every stride, and puts an odd cell of padding last.
bool pads_same(const Writer& writer, const Node& node, const Ints& kernel) {
  return std::ranges::all_of(std::array<std::size_t, 2>{0, 1}, [&](std::size_t side) {
    const auto [before, after] = overhang_of(writer, node, kernel, side);
    const std::int64_t stride = node.attribute("strides", Ints{1, 1})[side];
    return before == (before + after) / 2 &&
           writer.shape(node.output())[2 + side] == (writer.shape(node.inputs[0])[2 + side] + stride - 1) / stride;
  });
}

Window window_of(const Node& node, const Held& input, const Ints& kernel, Padding padding) {
  const Ints strides = node.attribute("strides", Ints{1, 1});
  const Ints dilations = node.attribute("dilations", Ints{1, 1});
  return {input,
          {{"padding", padding},
           {"stride_h", strides[0]},
           {"stride_w", strides[1]},
           {"dilation_h_factor", dilations[0]},
           {"dilation_w_factor", dilations[1]},
           {"filter_height", kernel[0]},
           {"filter_width", kernel[1]}}};
}

Held pool(Writer& writer, const Node& node, const Window& window) {
  if (node.attribute("dilations", Ints{1, 1}) != Ints{1, 1} || (node.outputs.size() > 1 && !node.outputs[1].empty()))
    writer.refuse(node, "it has dilation, or gives indices");
  return writer.out.add(node.is("MaxPool") ? "MAX_POOL_2D" : "AVERAGE_POOL_2D", {window.input.array},
                        writer.out.type(window.input), writer.shape(node.output()), channels_last, window.options);
}

Held pool_maxima(Writer& writer, const Node& node) {
  // Zeros are enough for padding after a Relu, and more accelerators can pad with them.
  const Node* before = writer.links.producer(node.inputs[0]);
  const float filler = before && before->is("Relu") ? 0 : std::numeric_limits<float>::lowest();
  const Held input = picture_operand(writer, node);
  return pool(writer, node, place_window(writer, node, input, node.attribute("kernel_shape", Ints{}), filler));
}

Held pool_means(Writer& writer, const Node& node) {
  const Held input = picture_operand(writer, node);
  const Ints kernel = node.attribute("kernel_shape", Ints{});
  const bool counts_padding = node.integer("count_include_pad", 0) != 0;
  if (!counts_padding && pads_same(writer, node, kernel))
    return pool(writer, node, window_of(node, input, kernel, same_padding));
  Assembler& out = writer.out;
  const Ints pads = overhangs(writer, node, kernel);
  const Held means = pool(writer, node, window_of(node, out.padded(input, pads), kernel, valid_padding));
  // The padding has counted towards every mean. A factor for each window corrects that where it should not count.
  const Ints counted = counts_padding ? node.attribute("pads", Ints{pads[2], pads[3], pads[6], pads[7]}) : Ints(4);
  const auto share = [&](std::size_t side, std::int64_t window) {
    const std::int64_t first = window * node.attribute("strides", Ints{1, 1})[side] - pads[2 + side];
    const std::int64_t end = std::min(first + kernel[side], out.shape(input)[2 + side] + counted[2 + side]);
    return static_cast<float>(end - std::max(first, -counted[side])) / static_cast<float>(kernel[side]);
  };
  const Shape& shape = writer.shape(node.output());
  std::vector<float> factors;
  for (std::int64_t at = 0; at < shape[2] * shape[3]; ++at)
    factors.push_back(1 / share(0, at / shape[3]) / share(1, at % shape[3]));
  const float largest = std::ranges::max(factors);
  if (largest == 1) return means;
  Type type = writer.result;
  if (type.qparams)
    type.qparams =
        type.dtype == DType::int16 ? QParams{largest / INT16_MAX, 0} : QParams{largest / UINT8_MAX, INT8_MIN};
  return out.elementwise("MUL", {means, out.as(out.constant({{shape[2], shape[3]}, factors}), type)}, writer.result);
}

/// For each place along an axis of a nearest Resize's output, the place in its input.
Ints nearest_sources(const Node& node, std::int64_t from, std::int64_t to, float scale) {
  const std::string mapping = node.text("coordinate_transformation_mode", "half_pixel");
  const std::string rounding = node.text("nearest_mode", "round_prefer_floor");
  Ints sources;
  for (std::int64_t index = 0; index < to; ++index) {
    const auto place = static_cast<float>(index);
    float source = (place + 0.5F) / scale - (mapping == "tf_half_pixel_for_nn" ? 0 : 0.5F);
    if (mapping == "asymmetric") source = place / scale;
    if (mapping == "align_corners")
      source = place * static_cast<float>(from - 1) / std::max(1.F, static_cast<float>(to - 1));
    if (mapping == "pytorch_half_pixel" && to == 1) source = 0;
    source = rounding == "floor"               ? std::floor(source)
             : rounding == "ceil"              ? std::ceil(source)
             : rounding == "round_prefer_ceil" ? std::floor(source + 0.5F)
                                               : std::ceil(source - 0.5F);
    sources.push_back(std::clamp<std::int64_t>(static_cast<std::int64_t>(source), 0, from - 1));
  }
  return sources;
}

Held resize_picture(Writer& writer, const Node& node) {
  Assembler& out = writer.out;
  const Shape& from = writer.shape(node.inputs[0]);
  const Shape& to = writer.shape(node.output());
  const std::string mode = node.text("mode", "nearest");
  const std::string mapping = node.text("coordinate_transformation_mode", "half_pixel");
  if (from.size() != 4 || from[0] != to[0] || (from[1] != to[1] && from[3] != to[3]))
    writer.refuse(node, "it does not resize just the two sides of a picture");
  if (mode == "cubic" || mapping == "tf_crop_and_resize" || node.integer("antialias", 0) != 0)
    writer.refuse(node, "it is cubic, crops or antialiases");
  const Order order = from[1] == to[1] ? channels_last : plain_order(4);
  Held held = out.arranged(writer.operand(node, 0), order);
  const auto builtin = [&](const char* op, Options options) {
    return out.add(op, {held.array, out.integers({to[order[1]], to[order[2]]})}, writer.result, to, order,
                   std::move(options));
  };
  if (mode == "linear") {
    return builtin("RESIZE_BILINEAR", {{"align_corners", mapping == "align_corners"},
                                       {"half_pixel_centers", mapping.find("half_pixel") != std::string::npos}});
  }
  const bool has_scales = node.has_input(2) && writer.fixed(node, 2).size() == 4;
  std::map<std::int64_t, Ints> sources;
  bool is_plain = true;
  for (const std::int64_t axis : {order[1], order[2]}) {
    const float scale = has_scales ? writer.fixed(node, 2).floats()[axis]
                                   : static_cast<float>(to[axis]) / static_cast<float>(from[axis]);
    sources[axis] = nearest_sources(node, from[axis], to[axis], scale);
    for (std::int64_t place = 0; place < to[axis]; ++place)
      is_plain = is_plain && sources[axis][place] == place * from[axis] / to[axis];
  }
  if (is_plain) return builtin("RESIZE_NEAREST_NEIGHBOR", {});
  for (const auto& [axis, places] : sources) {
    Shape shape = out.shape(held);
    shape[axis] = to[axis];
    held = out.add("GATHER", {held.array, out.integers(places)}, writer.result, shape, order,
                   {{"axis", places_of(order)[axis]}});
  }
  return held;
}

Held move_blocks(Writer& writer, const Node& node) {
  Assembler& out = writer.out;
  const std::int64_t block = node.integer("blocksize", 1);
  const Shape& shape = writer.shape(node.output());
  const Held input = picture_operand(writer, node);
  if (node.text("mode", "DCR") == "DCR") {
    return out.add(node.is("DepthToSpace") ? "DEPTH_TO_SPACE" : "SPACE_TO_DEPTH", {input.array}, writer.result, shape,
                   channels_last, {{"block_size", block}});
  }
  const Held parts = out.reshaped(input, {shape[0], shape[1], block, block, shape[2] / block, shape[3] / block});
  const Held blocks{parts.array, after_transposing(parts.order, {0, 1, 4, 2, 5, 3})};
  return out.reshaped(out.arranged(blocks, {0, 2, 3, 4, 5, 1}), shape);
}

}  // namespace

Window place_window(Writer& writer, const Node& node, const Held& input, const Ints& kernel, float filler) {
  if (pads_same(writer, node, kernel)) return window_of(node, input, kernel, same_padding);
  return window_of(node, writer.out.padded(input, overhangs(writer, node, kernel), filler), kernel, valid_padding);
}

WriteRules picture_writers() {
  using enum WriteRule::Kind;
  return {{"MaxPool", {moves, pool_maxima}},
          {"AveragePool", {computes, pool_means}},
          {"Resize", {moves, resize_picture}},
          {"DepthToSpace", {moves, move_blocks}},
          {"SpaceToDepth", {moves, move_blocks}}};
}

}  // namespace detquant::tflite
