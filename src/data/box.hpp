#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "data/mask.hpp"
#include "data/oriented_box.hpp"

namespace detquant {

/// Corners, in pixels. Doubles, so that overlaps fall on the same side of a threshold as in pycocotools.
struct Box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  double area() const { return (right - left) * (bottom - top); }
  /// Axis 0 is across, and 1 is down.
  double side(int axis) const { return axis == 0 ? right - left : bottom - top; }
  double centre(int axis) const { return axis == 0 ? (left + right) / 2 : (top + bottom) / 2; }
};

/// The upright box around points that are given as x, y, x, y, ... There must be one.
Box box_around(std::span<const double> points);
/// The same for a box that is turned clockwise about a point.
Box box_around_turned(const Box& box, double degrees, double pivot_x, double pivot_y);

double intersection(const Box& first, const Box& second);
/// Intersection over union; 0 for boxes that do not meet.
double iou(const Box& first, const Box& second);

struct KeyPoint {
  double x = 0;
  double y = 0;
  float score = 0;  ///< In labels, 0 for one that is not marked.
};

struct Detection {
  Box box;
  float score = 0;
  int label = 0;
  std::size_t candidate = 0;  ///< Its row in the head's outputs, where its key points or mask lie too.
  std::vector<KeyPoint> keypoints;
  std::shared_ptr<const Mask> mask;
  std::optional<OrientedBox> oriented;  ///< `box` is then the upright one around it.
};

/// One image's detections, best first.
using Detections = std::vector<Detection>;

/// A labelled object.
struct GroundTruth {
  Box box;
  int label = 0;
  double area = 0;  ///< Decides between small, medium and large. In COCO it is the mask's area.
  bool crowd = false;
  std::vector<KeyPoint> keypoints;
  std::shared_ptr<const Mask> mask;
  std::optional<double> outline_area;  ///< What key points are measured against, where `area` is only the box's.
  std::optional<OrientedBox> oriented;
};

/// The share of its box that a person fills on average, as Ultralytics takes it.
constexpr double outline_share = 0.53;

/// One image's objects.
using GroundTruths = std::vector<GroundTruth>;

}  // namespace detquant
