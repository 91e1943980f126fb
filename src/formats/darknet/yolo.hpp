#pragma once

#include "formats/darknet/layers.hpp"

namespace detquant {

/// The settings of a [yolo] section.
struct YoloLayer {
  std::size_t index = 0;
  int mask_line = 0;  ///< In the cfg file.
  Ints mask;
  std::vector<float> anchors;  ///< All that the mask chooses from: width, height, width, ... in pixels.
  float stride = 0;
  std::int64_t classes = 0;
  float scale_x_y = 1;
  bool new_coords = false;

  /// The widths and heights that the mask chooses.
  std::vector<float> own_anchors() const;
};

/// Fails if the section does not fit what it reads. `image` is the size of the network's input.
YoloLayer read_yolo_layer(const CfgSection& section, std::size_t index, const LayerOutput& input, Size image);

/// Adds its decode, which gives [B, cells * anchors, 5 + classes] with the anchors of a cell together.
std::string add_yolo_decode(const YoloLayer& layer, const LayerOutput& input, Builder& build);

}  // namespace detquant
