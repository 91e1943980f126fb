#include "data/box.hpp"

#include <algorithm>

namespace detquant {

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
