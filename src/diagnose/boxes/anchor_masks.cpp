#include "diagnose/boxes/anchor_masks.hpp"

#include "detector/postprocess/postprocessor.hpp"
#include "formats/darknet/metadata.hpp"

namespace detquant {
namespace {

std::vector<Grid::Pair> anchors_of(const YoloLayer& layer, const Ints& mask) {
  std::vector<Grid::Pair> pairs;
  for (const std::int64_t place : mask) pairs.push_back({layer.anchors[2 * place], layer.anchors[2 * place + 1]});
  return pairs;
}

std::optional<MaskedHead> decoded_head(const DetectorModel& detector, const Names& reads) {
  MaskedHead head{.layers = stored_yolo_layers(detector.source)};
  const Size input = detector.input.size;
  std::int64_t rows = 0;
  for (const YoloLayer& layer : head.layers) {
    const auto cells = [&](int pixels) { return static_cast<int>(static_cast<float>(pixels) / layer.stride); };
    head.grid.levels.push_back(
        {{cells(input.width), cells(input.height)}, {layer.stride, layer.stride}, anchors_of(layer, layer.mask)});
    rows += std::ssize(layer.mask) * cells(input.width) * cells(input.height);
  }
  // The model may have been edited since its metadata was written.
  if (reads.size() != 1 || detector.shapes.at(reads[0]).shape.at(1) != rows) return std::nullopt;
  return head;
}

/// What a cfg file would say: all anchors in one list, the finest level's first.
std::vector<YoloLayer> implied_layers(const Grid& grid) {
  std::vector<YoloLayer> layers(grid.levels.size());
  std::vector<Grid::Pair> all;
  for (const std::size_t level : grid.by_stride()) {
    for (const Grid::Pair& anchor : grid.levels[level].anchors) {
      const std::int64_t place = std::ranges::find(all, anchor) - all.begin();
      if (place == std::ssize(all)) all.push_back(anchor);
      layers[level].mask.push_back(place);
    }
  }
  for (YoloLayer& layer : layers) {
    for (const Grid::Pair& anchor : all) layer.anchors.insert(layer.anchors.end(), anchor.begin(), anchor.end());
  }
  return layers;
}

MaskedHead undecoded_head(const DetectorModel& detector, const Grid& grid) {
  const std::vector<YoloLayer> stored = stored_yolo_layers(detector.source);
  MaskedHead head{grid};
  for (const Grid::Level& level : grid.levels) {
    const auto layer = std::ranges::find(stored, level.stride[0], &YoloLayer::stride);
    if (layer == stored.end() || anchors_of(*layer, layer->mask) != level.anchors) return {grid, implied_layers(grid)};
    head.layers.push_back(*layer);
  }
  return head;
}

}  // namespace

Masks MaskedHead::masks() const {
  Masks all;
  for (const YoloLayer& layer : layers) all.push_back(layer.mask);
  return all;
}

Grid MaskedHead::with(const Masks& other) const {
  Grid changed = grid;
  for (std::size_t level = 0; level < layers.size(); ++level)
    changed.levels[level].anchors = anchors_of(layers[level], other[level]);
  return changed;
}

std::optional<MaskedHead> masked_head(const DetectorModel& detector) {
  if (!detector.head || detector.head->summary.selection != "none") return std::nullopt;
  const std::string& family = detector.head->summary.family;
  const DecodeGraph decode(detector, detector.head->candidates.decode);
  if (family == "raw-darknet" && decode.grids.size() == 1)
    return undecoded_head(detector, decode.grids.begin()->second);
  return family == "yolov5" ? decoded_head(detector, decode.reads()) : std::nullopt;
}

}  // namespace detquant
