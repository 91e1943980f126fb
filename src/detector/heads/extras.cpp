#include "detector/heads/extras.hpp"

#include "detector/description/metadata.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

constexpr std::int64_t face_landmarks = 5;  ///< The eyes, the nose and the corners of the mouth.

/// From x and y alone, with a score of 1 for each.
std::string with_sure_scores(Decoder& decoder, const std::string& places, std::int64_t count) {
  const std::string ones = decoder.plus(decoder.times(decoder.take(places, 0, 1), 0.F), 1.F);
  Ints columns;
  for (std::int64_t point = 0; point < count; ++point)
    columns.insert(columns.end(), {2 * point, 2 * point + 1, 2 * count});
  return decoder.build.gather(decoder.join({places, ones}), 2, columns);
}

ExtraDecode masks_in(const Tail& tail, const Rows& rows, std::int64_t begin, std::int64_t end) {
  for (const std::string& name : tail.outputs) {
    const auto& [dtype, shape] = tail.type(name);
    if (name == rows.tensor || shape.size() != 4) continue;
    // Prototypes have the input's proportions.
    const auto fits = [&, &shape = shape](std::size_t channels, std::size_t height) {
      return shape[channels] == end - begin &&
             shape[height] * tail.input().size.width == shape[height + 1] * tail.input().size.height;
    };
    const bool is_first = fits(1, 2);
    if (!is_first && !fits(3, 1)) continue;
    return [=, qparams = edge_qparams(tail.graph(), tail.links(), {name, dtype})](Decoder& decoder) {
      const std::string maps = decoder.floats(name, qparams);
      return DecodedExtras{.coefficients = decoder.take(decoder.best(rows.read(decoder)), begin, end),
                           .prototypes = is_first ? maps : decoder.build.transpose(maps, {0, 3, 1, 2})};
    };
  }
  return nullptr;
}

/// How many numbers each key point has in these columns, or 0 if they hold none.
std::int64_t numbers_of_keypoint(const Tail& tail, const Rows& rows, std::int64_t begin, std::int64_t end) {
  const auto [points, numbers] = key_point_shape(tail.graph());
  if (std::int64_t{points} * numbers == end - begin && (numbers == 2 || numbers == 3)) return numbers;
  // On a blank image, a decoded point lies near its box, and so on average near the middle of the input.
  const auto is_place = [&](std::int64_t column, std::int64_t axis) {
    const double ratio = rows.blank_mean(column) / rows.blank_mean(axis);
    return ratio > 0.5 && ratio < 2;
  };
  for (const std::int64_t step : {3, 2}) {
    bool fits = (end - begin) % step == 0;
    for (std::int64_t column = begin; fits && column < end; column += step) {
      const bool has_score = step == 3 && rows.blank_mean(column + 2) >= 0 && rows.blank_mean(column + 2) <= 1;
      fits = is_place(column, 0) && is_place(column + 1, 1) && (step == 2 || has_score);
    }
    if (fits) return step;
  }
  return 0;
}

}  // namespace

Head with_extras(Head head, const Tail& tail, const Rows& rows, std::int64_t begin, std::int64_t end) {
  if (begin >= end) return head;
  head.candidates.extras = masks_in(tail, rows, begin, end);
  head.summary.masks = head.candidates.extras != nullptr;
  const std::int64_t numbers = head.summary.masks ? 0 : numbers_of_keypoint(tail, rows, begin, end);
  if (numbers == 0) return head;
  const std::int64_t count = (end - begin) / numbers;
  head.summary.keypoints = static_cast<int>(count);
  const Size unit = head.summary.normalised == true ? tail.input().size : Size{1, 1};
  std::vector<float> gains;
  for (std::int64_t point = 0; point < count; ++point)
    gains.insert(gains.end(), {static_cast<float>(unit.width), static_cast<float>(unit.height), 1});
  head.candidates.extras = [=](Decoder& decoder) {
    const std::string given = decoder.take(decoder.best(rows.read(decoder)), begin, end);
    return DecodedExtras{
        decoder.times(numbers == 3 ? given : with_sure_scores(decoder, given, count), decoder.list(gains))};
  };
  return head;
}

Head with_landmarks(Head head, const std::vector<Rows>& all, const Stack& boxes, const Grid& grid) {
  const auto holds_them = [](const Rows& rows) {
    return rows.width() == 2 * face_landmarks && rows.all(Column::Kind::raw);
  };
  const Stack offsets = aligned(stack_of(all, holds_them), boxes);
  if (offsets.empty() || head.summary.classes != 1) return head;
  head.summary.keypoints = face_landmarks;
  head.candidates.extras = [offsets, grid](Decoder& decoder) {
    const Cells at = decoder.cells(grid);
    const auto repeated = [&](const std::string& pair) { return decoder.join(Names(face_landmarks, pair)); };
    const std::string cells = decoder.plus(decoder.best(offsets.read(decoder)), repeated(at.places));
    return DecodedExtras{with_sure_scores(decoder, decoder.times(cells, repeated(at.strides)), face_landmarks)};
  };
  return head;
}

}  // namespace detquant
