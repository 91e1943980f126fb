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
  std::optional<bool> new_coords;    ///< For the same: they hold sigmoids already, and sizes are squares.
  std::vector<int> class_columns;    ///< For undecoded heads: the first column of classes, and the one after the last.
  std::optional<bool> softmax;       ///< For undecoded YOLO heads: a softmax makes the class scores, as in YOLOv2.
  std::optional<float> cell_offset;  ///< Where in its cell a box is measured from: 0 is the corner, 0.5 the middle.
  std::vector<float> variances;      ///< For offsets from priors: what x, y, width and height are multiplied by.
  std::optional<bool> y_first;       ///< For the same: y comes before x, and the height before the width.
  int keypoints = 0;                 ///< How many each detection has.
  bool masks = false;                ///< Each detection has one.
  bool oriented = false;             ///< Its boxes are turned.
  bool confirmed = false;            ///< Its boxes followed the objects when the images were moved and scaled.
  /// What rests on a guess that nothing has confirmed, in a phrase. Empty if nothing does.
  std::string guess;
};

}  // namespace detquant
