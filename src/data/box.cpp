#include "data/box.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace detquant {

Box box_around(std::span<const double> points) {
  Box box{points[0], points[1], points[0], points[1]};
  for (std::size_t at = 2; at + 1 < points.size(); at += 2) {
    box = {std::min(box.left, points[at]), std::min(box.top, points[at + 1]), std::max(box.right, points[at]),
           std::max(box.bottom, points[at + 1])};
  }
  return box;
}

Box box_around_turned(const Box& box, double degrees, double pivot_x, double pivot_y) {
  if (degrees == 0) return box;
  const double angle = degrees * std::numbers::pi / 180;
  std::vector<double> points;
  for (const double x : {box.left - pivot_x, box.right - pivot_x}) {
    for (const double y : {box.top - pivot_y, box.bottom - pivot_y}) {
      points.insert(points.end(), {pivot_x + x * std::cos(angle) - y * std::sin(angle),
                                   pivot_y + x * std::sin(angle) + y * std::cos(angle)});
    }
  }
  return box_around(points);
}

double intersection(const Box& first, const Box& second) {
  const double width = std::min(first.right, second.right) - std::max(first.left, second.left);
  const double height = std::min(first.bottom, second.bottom) - std::max(first.top, second.top);
  return width > 0 && height > 0 ? width * height : 0;
}

double iou(const Box& first, const Box& second) {
  const double shared = intersection(first, second);
  return shared > 0 ? shared / (first.area() + second.area() - shared) : 0;
}

}  // namespace detquant
