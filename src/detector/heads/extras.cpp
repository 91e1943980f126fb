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

/// Null unless an output holds this many prototypes.
ExtraDecode masks_in(const Tail& tail, std::int64_t count, const std::function<std::string(Decoder&)>& coefficients) {
  for (const std::string& name : tail.graph().output_names()) {
    const auto& [dtype, shape] = tail.type(name);
    if (shape.size() != 4) continue;
    // Prototypes have the input's proportions, and are finer than any level of the head.
    const auto fits = [&, &shape = shape](std::size_t channels, std::size_t height) {
      return shape[channels] == count && 8 * shape[height] > tail.input().size.height &&
             shape[height] * tail.input().size.width == shape[height + 1] * tail.input().size.height;
    };
    const bool is_first = fits(1, 2);
    if (!is_first && !fits(3, 1)) continue;
    return [=, qparams = edge_qparams(tail.graph(), tail.links(), {name, dtype})](Decoder& decoder) {
      const std::string maps = decoder.floats(name, qparams);
      return DecodedExtras{{Extra::coefficients, coefficients(decoder)},
                           {Extra::prototypes, is_first ? maps : decoder.build.transpose(maps, {0, 3, 1, 2})}};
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
  const auto read = [=](Decoder& decoder) { return decoder.take(decoder.best(rows.read(decoder)), begin, end); };
  head.candidates.extras = masks_in(tail, end - begin, read);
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
    const std::string given = read(decoder);
    return DecodedExtras{
        {Extra::keypoints,
         decoder.times(numbers == 3 ? given : with_sure_scores(decoder, given, count), decoder.list(gains))}};
  };
  return head;
}

Head with_angles(Head head, const Tail& tail, const Rows& rows, BoxLayout layout) {
  head.summary.oriented = true;
  head.candidates.extras = [rows, layout, input = tail.input().size](Decoder& decoder) {
    const std::string best = decoder.best(rows.read(decoder));
    const std::string angles = decoder.take(best, rows.width() - 1, rows.width());
    return DecodedExtras{{Extra::oriented, layout.oriented(decoder, decoder.take(best, 0, 4), input, angles)}};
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
    return DecodedExtras{
        {Extra::keypoints, with_sure_scores(decoder, decoder.times(cells, repeated(at.strides)), face_landmarks)}};
  };
  return head;
}

Head with_raw_extras(Head head, const Tail& tail, const Grid& grid, std::int64_t width,
                     const std::function<std::string(Decoder&)>& read) {
  head.candidates.extras = masks_in(tail, width, read);
  head.summary.masks = head.candidates.extras != nullptr;
  const auto [points, said] = key_point_shape(tail.graph());
  const std::int64_t numbers = std::int64_t{points} * said == width && said == 2 ? 2 : 3;
  if (head.summary.masks || width % numbers != 0) return head;
  const std::int64_t count = width / numbers;
  head.summary.keypoints = static_cast<int>(count);
  head.candidates.extras = [=](Decoder& decoder) {
    Ints places;
    Ints scores;
    Ints order;
    for (std::int64_t point = 0; point < count; ++point) {
      places.insert(places.end(), {numbers * point, numbers * point + 1});
      scores.push_back(numbers * point + 2);
      order.insert(order.end(), {2 * point, 2 * point + 1, 2 * count + point});
    }
    const std::string raw = read(decoder);
    const Cells at = decoder.cells(grid);
    const std::string cells =
        decoder.plus(decoder.times(decoder.build.gather(raw, 2, places), 2.F), decoder.join(Names(count, at.places)));
    const std::string pixels = decoder.times(cells, decoder.join(Names(count, at.strides)));
    if (numbers == 2) return DecodedExtras{{Extra::keypoints, with_sure_scores(decoder, pixels, count)}};
    const std::string shown = decoder.apply("Sigmoid", decoder.build.gather(raw, 2, scores));
    return DecodedExtras{{Extra::keypoints, decoder.build.gather(decoder.join({pixels, shown}), 2, order)}};
  };
  return head;
}

DecodedExtras exported_extras(const Tail& tail) {
  const auto has = [&](const char* name) { return std::ranges::count(tail.outputs, name) > 0; };
  DecodedExtras outputs;
  constexpr std::array box_names{"graph2_pred_boxes", "det_boxes", "boxes"};
  const auto* const boxes = std::ranges::find_if(box_names, has);
  if (boxes == box_names.end() || tail.shape(*boxes).size() != 3) return outputs;
  const auto take = [&](Extra kind, std::size_t rank, std::int64_t last) {
    const Shape shape = has(name_of(kind)) ? tail.shape(name_of(kind)) : Shape{};
    if (shape.size() == rank && shape[1] == tail.shape(*boxes)[1] && shape.back() == last)
      outputs[kind] = name_of(kind);
  };
  take(Extra::oriented, 3, 5);
  take(Extra::keypoints, 4, 3);
  const char* prototypes = name_of(Extra::prototypes);
  if (has(prototypes) && tail.shape(prototypes).size() == 4) take(Extra::coefficients, 3, tail.shape(prototypes)[1]);
  if (outputs.contains(Extra::coefficients)) outputs[Extra::prototypes] = prototypes;
  return outputs;
}

Head with_exported_extras(Head head, const Tail& tail, const DecodedExtras& outputs) {
  if (outputs.empty()) return head;
  head.summary.oriented = outputs.contains(Extra::oriented);
  head.summary.masks = outputs.contains(Extra::prototypes);
  if (outputs.contains(Extra::keypoints))
    head.summary.keypoints = static_cast<int>(tail.shape(outputs.at(Extra::keypoints))[2]);
  std::map<Extra, std::optional<QParams>> qparams;
  for (const auto& [kind, name] : outputs)
    qparams[kind] = edge_qparams(tail.graph(), tail.links(), {name, tail.type(name).dtype});
  head.candidates.extras = [outputs, qparams, columns = 3 * head.summary.keypoints](Decoder& decoder) {
    DecodedExtras extras;
    for (const auto& [kind, name] : outputs) {
      std::string values = decoder.floats(name, qparams.at(kind));
      if (kind == Extra::keypoints) values = decoder.build.reshape(values, {0, -1, columns});
      extras[kind] = kind == Extra::prototypes ? values : decoder.best(values);
    }
    return extras;
  };
  return head;
}

}  // namespace detquant
