#pragma once

#include "formats/darknet/yolo.hpp"

namespace detquant {

/// Stores the model's description under our key, and its masks and anchors under the key "darknet".
void describe_darknet(Graph& graph, Size image, bool letterbox, std::vector<YoloLayer> layers, bool raw);

/// The index, mask, anchors and stride of each, in the cfg file's order. Empty unless the model came from one.
std::vector<YoloLayer> stored_yolo_layers(const Graph& graph);

}  // namespace detquant
