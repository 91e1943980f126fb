#include "report/writers/draw.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/box.hpp"
#include "report/writers/font.hpp"

namespace detquant {
namespace {

using Colour = std::array<std::uint8_t, 3>;

/// Whole pixels; `right` and `bottom` lie just outside.
struct Area {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
};

/// Steps of the golden angle keep the hues of neighbouring classes far apart, however many there are.
Colour colour_of(int class_index) {
  constexpr double golden_turn = 0.381966;  // The golden angle, as a share of a turn.
  const double hue = 6 * std::fmod(0.6 + class_index * golden_turn, 1.0);
  const auto level = [&](double offset) {
    const double sector = std::fmod(offset + hue, 6.0);
    return static_cast<std::uint8_t>(255 - 235 * std::clamp(std::min(sector, 4 - sector), 0.0, 1.0));
  };
  return {level(5), level(3), level(1)};
}

Colour ink_on(Colour paper) {
  const bool light = 0.299 * paper[0] + 0.587 * paper[1] + 0.114 * paper[2] > 140;
  return light ? Colour{0, 0, 0} : Colour{255, 255, 255};
}

void fill(Image& image, const Area& area, Colour colour) {
  for (int y = std::max(area.top, 0); y < std::min(area.bottom, image.height); ++y) {
    for (int x = std::max(area.left, 0); x < std::min(area.right, image.width); ++x) {
      std::ranges::copy(colour, &image.rgb[3 * (std::size_t{1} * y * image.width + x)]);
    }
  }
}

Area area_of(const DetectedObject& object) {
  const auto edge = [&](int side) { return static_cast<int>(std::lround(object.box[side])); };
  return {edge(0), edge(1), edge(2), edge(3)};
}

void draw_outline(Image& image, const Area& box, int thickness, Colour colour) {
  fill(image, {box.left, box.top, box.right, box.top + thickness}, colour);
  fill(image, {box.left, box.bottom - thickness, box.right, box.bottom}, colour);
  fill(image, {box.left, box.top, box.left + thickness, box.bottom}, colour);
  fill(image, {box.right - thickness, box.top, box.right, box.bottom}, colour);
}

void draw_mask(Image& image, const RunLengths& lengths, Colour colour) {
  constexpr float opacity = 0.45F;  // The picture still shows through.
  const Mask mask = mask_of(read_rle_text(lengths.counts), lengths.size);
  for (const auto& [begin, end] : mask.runs) {
    for (std::int64_t place = begin; place < end; ++place) {
      std::uint8_t* pixel = &image.rgb[3 * (place % image.height * image.width + place / image.height)];
      for (const std::uint8_t level : colour) {
        *pixel = static_cast<std::uint8_t>(std::lerp(static_cast<float>(*pixel), static_cast<float>(level), opacity));
        ++pixel;
      }
    }
  }
}

void draw_dot(Image& image, float x, float y, float radius, Colour colour) {
  const auto reach = static_cast<int>(radius);
  const auto [column, row] = std::array{static_cast<int>(x), static_cast<int>(y)};
  for (int down = -reach; down <= reach; ++down) {
    const auto across = static_cast<int>(std::sqrt(radius * radius - static_cast<float>(down * down)));
    fill(image, {column - across, row + down, column + across + 1, row + down + 1}, colour);
  }
}

void draw_line(Image& image, double x, double y, double to_x, double to_y, float radius, Colour colour) {
  const double length = std::hypot(to_x - x, to_y - y);
  // A damaged model's lines may be endless.
  if (!(length < 4.0 * (image.width + image.height))) return;
  const int steps = 1 + static_cast<int>(length);
  for (int step = 0; step <= steps; ++step) {
    const double share = static_cast<double>(step) / steps;
    draw_dot(image, static_cast<float>(std::lerp(x, to_x, share)), static_cast<float>(std::lerp(y, to_y, share)),
             radius, colour);
  }
}

void draw_oriented(Image& image, const std::array<float, 5>& box, int zoom, Colour colour) {
  const auto corners = corners_of(box);
  for (std::size_t at = 0; at < corners.size(); at += 2)
    draw_line(image, corners[at], corners[at + 1], corners[(at + 2) % 8], corners[(at + 3) % 8],
              std::max(1.F, 0.6F * static_cast<float>(zoom)), colour);
}

void draw_keypoints(Image& image, const std::vector<std::array<float, 3>>& points, int zoom) {
  constexpr std::size_t coco_keypoints = 17;  // Only their skeleton is known.
  constexpr std::array<std::array<int, 2>, 16> limbs{{{0, 1},
                                                      {0, 2},
                                                      {1, 3},
                                                      {2, 4},
                                                      {5, 6},
                                                      {5, 7},
                                                      {7, 9},
                                                      {6, 8},
                                                      {8, 10},
                                                      {5, 11},
                                                      {6, 12},
                                                      {11, 12},
                                                      {11, 13},
                                                      {13, 15},
                                                      {12, 14},
                                                      {14, 16}}};
  const auto is_shown = [&](const std::array<float, 3>& point) {
    return point[2] >= 0.5F && point[0] >= 0 && point[1] >= 0 && point[0] <= static_cast<float>(image.width) &&
           point[1] <= static_cast<float>(image.height);
  };
  // The left side's points are the odd ones.
  const auto side_colour = [](int point) { return colour_of(1 + point % 2); };
  const auto radius = static_cast<float>(zoom);
  for (const auto& [from, to] : limbs) {
    if (points.size() != coco_keypoints || !is_shown(points[from]) || !is_shown(points[to])) continue;
    draw_line(image, points[from][0], points[from][1], points[to][0], points[to][1], 0.6F * radius, side_colour(to));
  }
  for (int index = 0; index < std::ssize(points); ++index) {
    if (is_shown(points[index])) draw_dot(image, points[index][0], points[index][1], 1.7F * radius, side_colour(index));
  }
}

/// Letters that no font has become question marks, and the class's index then tells such names apart.
std::string caption_of(const DetectedObject& object) {
  std::string name = object.class_name;
  if (name == fmt::to_string(object.class_index)) name = "class " + name;
  if (!can_spell(name)) name = fmt::format("{} {}", object.class_index, name);
  return fmt::format("{} {:.2f}", name, object.score);
}

/// The first place at the box's corners that no other tag has taken, if there is one.
std::optional<Area> place_tag(Size tag, const Area& box, const Image& image, const std::vector<Area>& taken) {
  for (const int top : {box.top - tag.height, box.top, box.top + tag.height, box.bottom - tag.height, box.bottom}) {
    for (const int left : {box.left, box.right - tag.width}) {
      const int x = std::max(0, std::min(left, image.width - tag.width));
      const int y = std::max(0, std::min(top, image.height - tag.height));
      const Area area{x, y, x + tag.width, y + tag.height};
      const auto meets = [&](const Area& other) {
        return area.left < other.right && other.left < area.right && area.top < other.bottom && other.top < area.bottom;
      };
      if (std::ranges::none_of(taken, meets)) return area;
    }
  }
  return std::nullopt;
}

void draw_tag(Image& image, const Area& area, const Lettering& text, Colour colour) {
  fill(image, area, colour);
  const Colour ink = ink_on(colour);
  const int left = (area.left + area.right - text.width) / 2;
  for (int at = 0; at < std::ssize(text.coverage); ++at) {
    Colour mixed{};
    for (std::size_t channel = 0; channel < mixed.size(); ++channel)
      mixed[channel] =
          static_cast<std::uint8_t>(colour[channel] + (ink[channel] - colour[channel]) * text.coverage[at] / 255);
    const int x = left + at % text.width;
    const int y = area.top + at / text.width;
    fill(image, {x, y, x + 1, y + 1}, mixed);
  }
}

/// A turned box's tag goes to its highest corner, since the upright box's corners may be far from the object.
Area tagged_area(const DetectedObject& object) {
  Area area = area_of(object);
  if (const auto& box = object.oriented_box) {
    const auto corners = corners_of(*box);
    std::size_t highest = 0;
    for (std::size_t at = 2; at < corners.size(); at += 2)
      highest = corners[at + 1] < corners[highest + 1] ? at : highest;
    area.left = static_cast<int>(std::fmin(std::fmax(corners[highest], area.left), area.right));
  }
  return area;
}

}  // namespace

void draw_detections(Image& image, const std::vector<DetectedObject>& detections) {
  const int zoom = 1 + (image.width + image.height) / 1000;
  const std::vector<DetectedObject> worst_first(detections.rbegin(), detections.rend());
  for (const DetectedObject& object : worst_first) {
    if (object.mask) draw_mask(image, *object.mask, colour_of(object.class_index));
  }
  for (const DetectedObject& object : worst_first) {
    draw_keypoints(image, object.keypoints, zoom);
    if (object.oriented_box) draw_oriented(image, *object.oriented_box, zoom, colour_of(object.class_index));
    if (!object.oriented_box) draw_outline(image, area_of(object), std::max(2, zoom), colour_of(object.class_index));
  }
  // After all the outlines, so that none crosses a tag. Smaller letters than 11 pixels blur.
  const int size = std::max(11, (image.width + image.height) / 85);
  std::vector<Area> taken;
  for (const DetectedObject& object : detections) {
    const Lettering text = spell(caption_of(object), size);
    if (const auto area = place_tag({text.width + size / 2, text.height}, tagged_area(object), image, taken))
      draw_tag(image, taken.emplace_back(*area), text, colour_of(object.class_index));
  }
}

}  // namespace detquant
