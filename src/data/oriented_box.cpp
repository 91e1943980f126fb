#include "data/oriented_box.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace detquant {
namespace {

struct Point {
  double x = 0;
  double y = 0;
};

Point turned(Point point, double angle) {
  const double cos = std::cos(angle);
  const double sin = std::sin(angle);
  return {point.x * cos - point.y * sin, point.x * sin + point.y * cos};
}

double within_square(double position) { return std::clamp(position, -1.0, 1.0); }

/// The integral of x dy along an edge whose points are each moved to the nearest of the square of -1..1.
double clamped_integral(Point from, Point to) {
  const double rise = within_square(to.y) - within_square(from.y);
  if (rise == 0) return 0;
  const auto x_at = [&](double y) { return from.x + (to.x - from.x) * (y - from.y) / (to.y - from.y); };
  const double first = x_at(within_square(from.y));
  const double last = x_at(within_square(to.y));
  const double ends = within_square(first) + within_square(last);
  const double inside = first == last ? 0 : (within_square(last) - within_square(first)) / (last - first);
  return rise * std::lerp(ends, first + last, inside) / 2;
}

}  // namespace

std::array<double, 8> OrientedBox::corners() const {
  const Point along = turned({width / 2, 0}, angle);
  const Point across = turned({0, height / 2}, angle);
  return {x - along.x - across.x, y - along.y - across.y, x + along.x - across.x, y + along.y - across.y,
          x + along.x + across.x, y + along.y + across.y, x - along.x + across.x, y - along.y + across.y};
}

// In the frame where the second box is the square of -1..1, the outline of the first, clamped to that square, encloses
// just what they share. Green's theorem gives that area with no special case for edges that touch.
double intersection(const OrientedBox& first, const OrientedBox& second) {
  if (std::min({first.width, first.height, second.width, second.height}) <= 0) return 0;
  const Point centre = turned({first.x - second.x, first.y - second.y}, -second.angle);
  const auto corners = OrientedBox{centre.x, centre.y, first.width, first.height, first.angle - second.angle}.corners();
  const auto corner = [&](std::size_t index) {
    return Point{2 * corners[2 * index % 8] / second.width, 2 * corners[2 * index % 8 + 1] / second.height};
  };
  double area = 0;
  for (std::size_t edge = 0; edge < 4; ++edge) area += clamped_integral(corner(edge), corner(edge + 1));
  return std::max(0.0, area) * second.area() / 4;
}

double iou(const OrientedBox& first, const OrientedBox& second) {
  const double shared = intersection(first, second);
  return shared > 0 ? shared / (first.area() + second.area() - shared) : 0;
}

// One side of it lies along a line through two of the corners.
OrientedBox oriented_box_around(std::span<const double, 8> corners) {
  constexpr double far = std::numeric_limits<double>::max();
  OrientedBox best;
  for (std::size_t to = 2; to < 8; to += 2) {
    for (std::size_t from = 0; from < to; from += 2) {
      const double angle = std::atan2(corners[to + 1] - corners[from + 1], corners[to] - corners[from]);
      Point low{far, far};
      Point high{-far, -far};
      for (std::size_t at = 0; at < 8; at += 2) {
        const Point point = turned({corners[at], corners[at + 1]}, -angle);
        low = {std::min(low.x, point.x), std::min(low.y, point.y)};
        high = {std::max(high.x, point.x), std::max(high.y, point.y)};
      }
      const Point centre = turned({(low.x + high.x) / 2, (low.y + high.y) / 2}, angle);
      const OrientedBox box{centre.x, centre.y, high.x - low.x, high.y - low.y, angle};
      if (to == 2 || box.area() < best.area()) best = box;
    }
  }
  return best;
}

OrientedBox scaled(const OrientedBox& box, double gain_x, double gain_y) {
  const bool is_wide = box.width >= box.height;
  const Point axis = turned({1, 0}, box.angle + (is_wide ? 0 : std::numbers::pi / 2));
  const Point now{axis.x * gain_x, axis.y * gain_y};
  const double along = std::hypot(now.x, now.y);
  const double across = gain_x * gain_y / along;
  const double shift = std::atan2(axis.x * now.y - axis.y * now.x, axis.x * now.x + axis.y * now.y);
  return {box.x * gain_x, box.y * gain_y, box.width * (is_wide ? along : across),
          box.height * (is_wide ? across : along), box.angle + shift};
}

}  // namespace detquant
