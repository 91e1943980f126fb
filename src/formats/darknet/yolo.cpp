// centre = (scale_x_y * sigmoid(t) - (scale_x_y - 1) / 2 + cell) * stride, and size = exp(t) * anchor.
// With new_coords the layer before has applied the sigmoid, and size = (2 * t)^2 * anchor.
#include "formats/darknet/yolo.hpp"

#include <fmt/format.h>

#include "graph/permute.hpp"

namespace detquant {
namespace {

Ints read_mask(const CfgSection& section, std::int64_t anchors) {
  const Ints mask = section.integers("mask", 0, anchors - 1);
  return mask.empty() ? arange(0, section.integer("num", anchors, 1, anchors)) : mask;
}

/// The column and the row of each cell.
Tensor cell_places(Size cells) {
  std::vector<float> places;
  for (int row = 0; row < cells.height; ++row) {
    for (int column = 0; column < cells.width; ++column)
      places.insert(places.end(), {static_cast<float>(column), static_cast<float>(row)});
  }
  return {{1, std::ssize(places) / 2, 1, 2}, places};
}

}  // namespace

std::vector<float> YoloLayer::own_anchors() const {
  std::vector<float> own;
  for (const std::int64_t place : mask) own.insert(own.end(), {anchors[2 * place], anchors[2 * place + 1]});
  return own;
}

YoloLayer read_yolo_layer(const CfgSection& section, std::size_t index, const LayerOutput& input, Size image) {
  YoloLayer layer{.index = index,
                  .mask_line = section.line_of("mask"),
                  .anchors = section.numbers("anchors"),
                  .stride = static_cast<float>(image.width / input.size.width),  // NOLINT(bugprone-integer-division)
                  .classes = section.integer("classes", 20),
                  .scale_x_y = section.number("scale_x_y", 1),
                  .new_coords = section.flag("new_coords")};
  if (layer.anchors.empty() || layer.anchors.size() % 2 != 0 || std::ranges::min(layer.anchors) <= 0)
    section.refuse("anchors", "it needs `anchors`, with pairs of a width and a height above 0");
  if (layer.scale_x_y <= 0) section.refuse("scale_x_y", "`scale_x_y` must be above 0");
  layer.mask = read_mask(section, std::ssize(layer.anchors) / 2);
  if (const std::int64_t needed = std::ssize(layer.mask) * (5 + layer.classes); needed != input.channels) {
    section.refuse("classes", fmt::format("{} anchors and {} classes need filters={} in the layer before, which has {}",
                                          layer.mask.size(), layer.classes, needed, input.channels));
  }
  const auto stride = static_cast<std::int64_t>(layer.stride);
  if (stride * input.size.width != image.width || stride * input.size.height != image.height) {
    section.refuse({}, fmt::format("its grid of {}x{} does not divide the input of {}x{} into square cells",
                                   input.size.width, input.size.height, image.width, image.height));
  }
  return layer;
}

std::string add_yolo_decode(const YoloLayer& layer, const LayerOutput& input, Builder& build) {
  const LayerWriter writer{build, layer.index};
  const auto number = [&](const std::string& what, float value) {
    return writer.constant(what, Tensor::scalar(value));
  };
  const std::int64_t anchors = std::ssize(layer.mask);
  const std::int64_t width = 5 + layer.classes;
  const std::string by_cell = writer.add("by_cell", "Transpose", {input.tensor}, {{"perm", Ints{0, 2, 3, 1}}});
  const std::string rows = writer.add("by_anchor", "Reshape", {by_cell, build.integers({0, -1, anchors, width})});
  std::string centres = writer.slice("raw_xy", rows, 3, 0, 2);
  std::string sizes = writer.slice("raw_wh", rows, 3, 2, 4);
  std::string scores = writer.slice("raw_scores", rows, 3, 4, width);
  if (layer.new_coords) {
    sizes = writer.add("wh_doubled", "Mul", {sizes, number("two", 2)});
    sizes = writer.add("wh_squared", "Mul", {sizes, sizes});
  } else {
    centres = writer.add("xy_sigmoid", "Sigmoid", {centres});
    sizes = writer.add("wh_exp", "Exp", {sizes});
    scores = writer.add("scores", "Sigmoid", {scores});
  }
  centres = writer.add("xy_scaled", "Mul", {centres, number("scale_x_y", layer.scale_x_y)});
  centres = writer.add("xy_centred", "Sub", {centres, number("scale_x_y_offset", (layer.scale_x_y - 1) / 2)});
  centres = writer.add("xy_in_grid", "Add", {centres, writer.constant("cells", cell_places(input.size))});
  centres = writer.add("xy", "Mul", {centres, number("stride", layer.stride)});
  sizes = writer.add("wh", "Mul", {sizes, writer.constant("anchors", Tensor({1, 1, anchors, 2}, layer.own_anchors()))});
  const std::string joined = writer.add("decoded", "Concat", {centres, sizes, scores}, {{"axis", std::int64_t{3}}});
  return writer.add("yolo", "Reshape", {joined, build.integers({0, -1, width})});
}

}  // namespace detquant
