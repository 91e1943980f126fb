#include "detector/heads/box_layout.hpp"

#include <cmath>

namespace detquant {
namespace {

/// With corners, column 2 exceeds column 0 in nearly every row. With a centre and a size, only near the top left.
constexpr double least_ordered_share = 0.7;
constexpr double largest_fraction = 2;  // Normalised boxes may overhang 0..1, but boxes in pixels are far larger.

std::string in_pixels(Decoder& decoder, BoxLayout layout, const std::string& numbers, Size input) {
  const std::string boxes = layout.y_first ? decoder.build.gather(numbers, -1, {1, 0, 3, 2}) : numbers;
  const auto width = static_cast<float>(input.width);
  const auto height = static_cast<float>(input.height);
  return layout.normalised ? decoder.times(boxes, decoder.list({width, height, width, height})) : boxes;
}

}  // namespace

std::vector<BoxLayout> BoxLayout::all() {
  std::vector<BoxLayout> layouts;
  for (unsigned bits = 0; bits < 8; ++bits) layouts.push_back({(bits & 1U) != 0, (bits & 2U) != 0, (bits & 4U) != 0});
  return layouts;
}

std::array<float, 4> BoxLayout::corners(std::array<float, 4> numbers, Size input) const {
  if (y_first) numbers = {numbers[1], numbers[0], numbers[3], numbers[2]};
  for (std::size_t side = 0; normalised && side < 4; ++side)
    numbers[side] *= side % 2 == 0 ? input.width : input.height;
  const auto [x, y, width, height] = numbers;
  return centres ? std::array{x - width / 2, y - height / 2, x + width / 2, y + height / 2} : numbers;
}

std::string BoxLayout::corners(Decoder& decoder, const std::string& numbers, Size input,
                               const std::string& angles) const {
  std::string boxes = in_pixels(decoder, *this, numbers, input);
  if (!centres) return boxes;
  const std::string middles = decoder.take(boxes, 0, 2);
  const std::string sizes = decoder.take(boxes, 2, 4);
  return decoder.corners(middles, angles.empty() ? sizes : decoder.enclosing_sizes(sizes, angles));
}

std::string BoxLayout::oriented(Decoder& decoder, const std::string& numbers, Size input,
                                const std::string& angles) const {
  return decoder.join({in_pixels(decoder, *this, numbers, input), angles});
}

BoxLayout find_layout(const Tail& tail, const Rows& rows, bool surely_centres) {
  std::int64_t ordered = 0;
  std::int64_t small = 0;
  for (std::int64_t row = 0; row < rows.count; ++row) {
    ordered += rows.blank(row, 2) >= rows.blank(row, 0) && rows.blank(row, 3) >= rows.blank(row, 1) ? 1 : 0;
    small += std::abs(rows.blank(row, 0)) + std::abs(rows.blank(row, 3)) < 2 * largest_fraction ? 1 : 0;
  }
  const double most_rows = least_ordered_share * rows.count;
  BoxLayout layout{.centres = surely_centres || ordered < most_rows};
  layout.normalised = small > most_rows;
  // From one cell to the next, x moves and y stays.
  std::array<double, 2> travel{};
  for (std::int64_t row = 1; !rows.levels.empty() && row < rows.count; ++row) {
    for (const std::int64_t axis : {0, 1}) {
      const auto middle = [&](std::int64_t at) {
        return rows.blank(at, axis) + (layout.centres ? 0 : rows.blank(at, axis + 2));
      };
      travel[axis] += std::abs(middle(row) - middle(row - 1));
    }
  }
  layout.y_first = travel[1] > 1.25 * travel[0];

  const HeadDescription& said = tail.description().head;
  if (said.boxes)
    layout = {said.boxes->starts_with('c'), said.boxes->find('y') < said.boxes->find('x'), layout.normalised};
  layout.normalised = said.normalised.value_or(layout.normalised);
  return layout;
}

HeadSummary summary_of(std::string family, std::string title, std::int64_t classes, const Tail& tail, const Rows& boxes,
                       BoxLayout layout) {
  return {.family = std::move(family),
          .title = std::move(title),
          .classes = static_cast<int>(classes),
          .strides = Grid::of(boxes.levels, tail.input().size).strides(),
          .boxes = layout.centres ? (layout.y_first ? "cycxhw" : "cxcywh") : (layout.y_first ? "yxyx" : "xyxy"),
          .normalised = layout.normalised};
}

}  // namespace detquant
