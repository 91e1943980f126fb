#include "data/augment/drawn_scene.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/random.hpp"
#include "data/images/prepare.hpp"

namespace detquant {
namespace {

using Colour = std::array<double, 3>;

constexpr int objects_per_scene = 6;  // Two of each kind: ball, bar and figure.
/// Radii run from this share of the shorter side to three times it, so that all objects fit without crowding.
constexpr double smallest_radius = 0.05;

Colour random_colour(Random& random) { return {255 * random.unit(), 255 * random.unit(), 255 * random.unit()}; }

/// An ellipse that is lit from the top left. A high power makes it a rounded box.
void draw_blob(Image& image, double x, double y, double across, double down, const Colour& colour, double power = 2) {
  for (int row = std::max(0, static_cast<int>(y - down)); row < std::min<double>(image.height, y + down); ++row) {
    for (int column = std::max(0, static_cast<int>(x - across)); column < std::min<double>(image.width, x + across);
         ++column) {
      const double right = (column - x) / across;
      const double below = (row - y) / down;
      if (std::pow(std::abs(right), power) + std::pow(std::abs(below), power) > 1) continue;
      const double light = 1 - 0.25 * std::hypot(right + 0.3, below + 0.3);
      for (std::size_t channel = 0; channel < 3; ++channel)
        image.rgb[3 * (static_cast<std::size_t>(row) * image.width + column) + channel] =
            std::lround(light * colour[channel]);
    }
  }
}

/// With its head at (x, y). All its measures are in that head's radius.
void draw_figure(Image& image, double x, double y, double head, Random& random) {
  const Colour skin{235, 185, 150};
  const Colour dark{40, 30, 25};
  const Colour shirt = random_colour(random);
  const Colour trousers = random_colour(random);
  for (const double side : {-1, 1}) {
    draw_blob(image, x + 0.6 * side * head, y + 6.5 * head, 0.55 * head, 2.5 * head, trousers, 3);
    draw_blob(image, x + 1.55 * side * head, y + 3.2 * head, 0.4 * head, 1.9 * head, skin);
  }
  draw_blob(image, x, y + 3 * head, 1.35 * head, 1.9 * head, shirt, 3);
  draw_blob(image, x, y - 0.3 * head, 1.05 * head, 1.1 * head, dark);
  draw_blob(image, x, y + 0.1 * head, 0.9 * head, 1.15 * head, skin);
  for (const double side : {-1, 1})
    draw_blob(image, x + 0.38 * side * head, y - 0.1 * head, 0.18 * head, 0.1 * head, dark);
  draw_blob(image, x, y + 0.3 * head, 0.14 * head, 0.14 * head, {200, 140, 115});
  draw_blob(image, x, y + 0.7 * head, 0.33 * head, 0.09 * head, {170, 70, 70});
}

}  // namespace

Image drawn_scene(Size size, std::uint64_t seed) {
  Random random(seed);
  Image corners = grey_image({2, 2});
  for (std::uint8_t& level : corners.rgb) level = 90 + random.below(130);
  Image image = resize(corners, size);
  for (int object = 0; object < objects_per_scene; ++object) {
    const double radius = smallest_radius * (1 + 2 * random.unit()) * std::min(size.width, size.height);
    const double x = random.unit() * size.width;
    const double y = random.unit() * size.height;
    const double stretch = object % 3 == 0 ? 1 : std::exp2(2 * random.unit() - 1);
    if (object % 3 == 2) draw_figure(image, x, y / 2 + radius, 0.7 * radius, random);
    if (object % 3 != 2)
      draw_blob(image, x, y, radius * stretch, radius, random_colour(random), object % 3 == 0 ? 2 : 6);
  }
  return image;
}

}  // namespace detquant
