#pragma once

#include <array>
#include <span>

namespace detquant {

/// A box that is turned about its centre. In pixels.
struct OrientedBox {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
  double angle = 0;  ///< In radians, clockwise in the picture.

  double area() const { return width * height; }
  /// As x, y, x, y, ..., clockwise from the one that is top left at an angle of 0.
  std::array<double, 8> corners() const;
};

/// Of the five numbers that a result gives such a box.
inline std::array<double, 8> corners_of(const std::array<float, 5>& box) {
  return OrientedBox{box[0], box[1], box[2], box[3], box[4]}.corners();
}

double intersection(const OrientedBox& first, const OrientedBox& second);
double iou(const OrientedBox& first, const OrientedBox& second);

/// The smallest that holds four corners.
OrientedBox oriented_box_around(std::span<const double, 8> corners);

/// In a picture that is resized. Unequal gains shear a box, and the result then keeps its area and its longer axis.
OrientedBox scaled(const OrientedBox& box, double gain_x, double gain_y);

}  // namespace detquant
