#pragma once

#include <optional>
#include <string>
#include <vector>

namespace detquant {

/// How a detector's outputs become boxes and scores.
struct HeadSummary {
  std::string family;  ///< Such as "yolov8": see docs/models.md.
  std::string title;   ///< The same for people.
  int classes = 0;
  std::vector<std::string> names;  ///< Of the classes; empty if they are not known.
  /// "flags", "description", "metadata", "assumed" where they are COCO's only by their number, or "none".
  std::string names_source = "none";
  std::string selection = "none";           ///< What chooses among the candidates inside the model: "nms" or "topk".
  std::vector<float> strides;               ///< Of the levels, finest first.
  std::vector<std::vector<float>> anchors;  ///< For each level: width, height, width, ... in pixels.
  /// For boxes that the model decodes itself: "xyxy", "yxyx", "cxcywh" or "cycxhw".
  std::optional<std::string> boxes;
  std::optional<bool> normalised;  ///< Those boxes are fractions of the input's size.
  std::vector<float> scale_x_y;  ///< For undecoded Darknet heads, for each level: how far a centre may leave its cell.
  std::optional<bool> new_coords;  ///< For the same: they hold sigmoids already, and sizes are squares.
};

}  // namespace detquant
