#pragma once

#include "diagnose/layers/suspect.hpp"

namespace detquant {

// Mistakes in decoding boxes, which show both in a graph and in the boxes alone. `seen` is what showed them.

inline Explanation wrong_anchors(const std::string& seen) {
  return {"wrong_anchors", seen + ". Only the sizes of boxes suffer: centres and scores are intact",
          "Use the anchors that the weights were trained with, in their order. In a Darknet cfg, check each [yolo] "
          "layer's mask too"};
}

inline Explanation wrong_stride(const std::string& seen) {
  return {"wrong_stride", seen + ". Boxes land in the wrong place, and the scores are intact",
          "Give each level its own stride: the input's size over its grid's"};
}

inline Explanation wrong_new_coords(const std::string& seen) {
  return {
      "wrong_new_coords", seen + ": one side decodes a size as exp(t), and the other as (2 * sigmoid(t))^2",
      "Decode sizes as the source does. Darknet's new_coords=1 and YOLOv5 use the square, and other Darknet heads exp"};
}

inline Explanation wrong_scale_x_y(const std::string& seen) {
  return {"wrong_scale_x_y", seen + ". Centres slip within their cells, and sizes and scores are intact",
          "Decode a centre as cell + s * sigmoid(t) - (s - 1) / 2, with the source's scale_x_y as s"};
}

}  // namespace detquant
