#include "formats/darknet/metadata.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

namespace detquant {
namespace {

/// A stored format: converted models have this metadata key.
constexpr const char* masks_key = "darknet";

std::string masks_json(const std::vector<YoloLayer>& layers) {
  Names entries;
  for (const YoloLayer& layer : layers) {
    entries.push_back(fmt::format(R"({{"layer": {}, "line": {}, "stride": {}, "mask": {}, "anchors": {}}})",
                                  layer.index, layer.mask_line, layer.stride, layer.mask, layer.anchors));
  }
  return fmt::format(R"({{"version": 1, "yolo": [{}]}})", fmt::join(entries, ", "));
}

std::string raw_head_json(std::vector<YoloLayer> layers) {
  std::ranges::stable_sort(layers, {}, &YoloLayer::stride);
  std::vector<float> strides;
  std::vector<float> scales;
  std::vector<std::vector<float>> anchors;
  for (const YoloLayer& layer : layers) {
    strides.push_back(layer.stride);
    scales.push_back(layer.scale_x_y);
    anchors.push_back(layer.own_anchors());
  }
  return fmt::format(R"({{"family": "raw-darknet", "strides": {}, "anchors": {}, "scale_x_y": {}, "new_coords": {}}})",
                     strides, anchors, scales, layers.front().new_coords);
}

bool is_usable(const YoloLayer& layer) {
  const auto is_anchor = [&](std::int64_t place) { return place >= 0 && place < std::ssize(layer.anchors) / 2; };
  return layer.stride >= 1 && !layer.mask.empty() && std::ranges::all_of(layer.mask, is_anchor) &&
         std::ranges::min(layer.anchors) > 0;
}

}  // namespace

void describe_darknet(Graph& graph, Size image, bool letterbox, std::vector<YoloLayer> layers, bool raw) {
  graph.set_metadata(masks_key, masks_json(layers));
  const std::string preprocess =
      fmt::format(R"({{"order": "rgb", "mean": 0, "std": 255, "fit": "{}", "size": [{}, {}]}})",
                  letterbox ? "letterbox" : "stretch", image.width, image.height);
  const std::string head =
      raw ? raw_head_json(std::move(layers)) : R"({"family": "yolov5", "boxes": "cxcywh", "normalised": false})";
  graph.set_metadata("detquant", fmt::format(R"({{"version": 1, "preprocess": {}, "head": {}}})", preprocess, head));
}

std::vector<YoloLayer> stored_yolo_layers(const Graph& graph) {
  std::vector<YoloLayer> layers;
  try {
    const auto stored = nlohmann::json::parse(graph.metadata_value(masks_key).value_or(""));
    if (stored.at("version") != 1) return {};
    for (const auto& entry : stored.at("yolo"))
      layers.push_back(
          {entry.at("layer"), entry.at("line"), entry.at("mask"), entry.at("anchors"), entry.at("stride")});
  } catch (const nlohmann::json::exception&) {
    // Another tool's key of this name may hold anything.
    return {};
  }
  return std::ranges::all_of(layers, is_usable) ? layers : std::vector<YoloLayer>{};
}

}  // namespace detquant
