#include "export/rotated_intersections.hpp"

namespace detquant {
namespace {

/// Keeps divisions finite, and is far below any length that matters.
constexpr float least_length = 1e-4F;

struct Points {
  std::string x;
  std::string y;
};

std::string over(Decoder& decoder, const std::string& part, const std::string& whole) {
  return decoder.build.add("Div", {part, decoder.build.add("Max", {whole, decoder.build.scalar(least_length)})});
}

/// Twice the integral of x dy along edges whose points are each moved to the nearest of the square of -1..1.
std::string clamped_integrals(Decoder& decoder, const Points& from, const Points& to) {
  Builder& build = decoder.build;
  const auto clamped = [&](const std::string& values) {
    return build.add("Clip", {values, build.scalar(-1), build.scalar(1)});
  };
  const auto gap = [&](const std::string& one, const std::string& other) {
    return decoder.apply("Abs", decoder.minus(one, other));
  };
  const std::string top = clamped(from.y);
  const std::string bottom = clamped(to.y);
  const std::string slope = over(decoder, decoder.minus(to.x, from.x), gap(to.y, from.y));
  const std::string first = decoder.plus(from.x, decoder.times(slope, gap(top, from.y)));
  const std::string last = decoder.minus(to.x, decoder.times(slope, gap(bottom, to.y)));
  const std::string left = clamped(first);
  const std::string right = clamped(last);
  const std::string ends = decoder.plus(left, right);
  const std::string inside = over(decoder, gap(right, left), gap(last, first));
  const std::string mean = decoder.plus(ends, decoder.times(inside, decoder.minus(decoder.plus(first, last), ends)));
  return decoder.times(decoder.minus(bottom, top), mean);
}

}  // namespace

Intersections rotated_intersections(Decoder& decoder, const std::string& rows) {
  const auto column = [&](std::int64_t index) { return decoder.take(rows, index, index + 1); };
  const auto as_row = [&](const std::string& values) { return decoder.build.reshape(values, {0, 1, -1}); };
  const Points centre{column(0), column(1)};
  const Points half{decoder.times(column(2), 0.5F), decoder.times(column(3), 0.5F)};
  const std::string cos = decoder.apply("Cos", column(4));
  const std::string sin = decoder.apply("Sin", column(4));

  // Each box's corners, in the frame where each other box is the square.
  std::vector<Points> corners;
  for (const auto [along, across] : {std::array{-1.F, -1.F}, {1.F, -1.F}, {1.F, 1.F}, {-1.F, 1.F}}) {
    const Points own{decoder.times(half.x, along), decoder.times(half.y, across)};
    const std::string x = decoder.minus(
        decoder.plus(centre.x, decoder.minus(decoder.times(own.x, cos), decoder.times(own.y, sin))), as_row(centre.x));
    const std::string y = decoder.minus(
        decoder.plus(centre.y, decoder.plus(decoder.times(own.x, sin), decoder.times(own.y, cos))), as_row(centre.y));
    const auto scaled = [&](const std::string& offsets, const std::string& factor, const std::string& reach) {
      return decoder.times(offsets, as_row(over(decoder, factor, reach)));
    };
    corners.push_back({decoder.plus(scaled(x, cos, half.x), scaled(y, sin, half.x)),
                       decoder.minus(scaled(y, cos, half.y), scaled(x, sin, half.y))});
  }
  std::string total = clamped_integrals(decoder, corners.back(), corners.front());
  for (std::size_t edge = 1; edge < corners.size(); ++edge)
    total = decoder.plus(total, clamped_integrals(decoder, corners[edge - 1], corners[edge]));
  const std::string areas = decoder.times(column(2), column(3));
  return {decoder.times(total, as_row(decoder.times(areas, 1.F / 8))), areas};
}

}  // namespace detquant
