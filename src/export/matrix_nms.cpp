// Cluster-NMS. With the candidates in the order of their scores, S[i, j] is 1 if i comes before j, has its class and
// overlaps it too much. Greedy NMS is then the fixed point of keep = (keep S == 0), starting from all. Each round
// settles one more link of the longest chain of boxes that suppress each other in turn.
#include "export/matrix_nms.hpp"

#include <algorithm>

#include "export/rotated_intersections.hpp"

namespace detquant {
namespace {

/// Longer chains are rare even in crowds. An even number errs towards keeping a box.
constexpr int nms_rounds = 8;

struct Ranked {
  std::string values;
  std::string places;
};

Ranked top(Builder& builder, const std::string& rows, const std::string& count) {
  const Ranked ranked{builder.fresh("ranked"), builder.fresh("places")};
  builder.add({"TopK", {rows, count}, {ranked.values, ranked.places}});
  return ranked;
}

/// For [B, N, columns] and [B, K].
std::string rows_at(Builder& builder, const std::string& rows, const std::string& places, std::int64_t columns) {
  const std::string column = builder.reshape(places, {0, -1, 1});
  return builder.add("GatherElements", {rows, builder.concat(Names(columns, column), 2)}, {{"axis", 1}});
}

/// [B, K, K] from [B, K, 1]: the operator on each pair.
std::string pairs(Builder& builder, const char* op, const std::string& column) {
  return builder.add(op, {column, builder.reshape(column, {0, 1, -1})});
}

Intersections upright_intersections(Decoder& decoder, const std::string& boxes) {
  Names shared;
  Names sides;
  for (const std::int64_t axis : {0, 1}) {
    const std::string low = decoder.take(boxes, axis, axis + 1);
    const std::string high = decoder.take(boxes, axis + 2, axis + 3);
    shared.push_back(
        decoder.apply("Relu", decoder.minus(pairs(decoder.build, "Min", high), pairs(decoder.build, "Max", low))));
    sides.push_back(decoder.minus(high, low));
  }
  return {decoder.times(shared[0], shared[1]), decoder.times(sides[0], sides[1])};
}

/// float [B, K, K]. `numbers` counts the candidates.
std::string suppression_matrix(Decoder& decoder, const Intersections& boxes, const std::string& classes,
                               const std::string& numbers, float iou) {
  Builder& builder = decoder.build;
  // IoU > t, with no division: intersection > t / (1 + t) * (one area + the other).
  const std::string least = pairs(builder, "Add", decoder.times(boxes.areas, iou / (1 + iou)));
  const std::string overlaps = builder.add("Greater", {boxes.shared, least});
  const std::string is_earlier = pairs(builder, "Less", builder.reshape(numbers, {1, -1, 1}));
  const std::string are_rivals = builder.add("And", {pairs(builder, "Equal", classes), is_earlier});
  return builder.cast(builder.add("And", {overlaps, are_rivals}), DType::float32);
}

}  // namespace

PaddedDetections add_matrix_nms(const NmsRequest& request, Sizes sizes) {
  Decoder& decoder = request.decoder;
  Builder& builder = decoder.build;
  const DetectionOptions& options = request.options;
  const std::int64_t classes = request.detector.head->summary.classes;
  const std::int64_t count = std::min(decoder.candidates * classes, candidates_for_nms(options));
  const std::int64_t given = std::min<std::int64_t>(count, options.max_det);
  const std::string compared =
      sizes == Sizes::fixed
          ? builder.integers({count})
          : count_passing(builder, builder.reshape(request.decoded.scores, {-1}), options.conf, given, count);

  // Each class of a box competes by itself.
  const Ranked best = top(builder, builder.reshape(request.decoded.scores, {0, -1}), compared);
  const std::string width = builder.integers({classes});
  const std::string rows = builder.add("Div", {best.places, width});
  const std::string labels =
      builder.reshape(builder.cast(decoder.minus(best.places, decoder.times(rows, width)), DType::float32), {0, -1, 1});
  const std::string boxes = rows_at(builder, request.decoded.boxes, rows, 4);
  const std::int64_t further = request.carried.width();
  const std::string carried = further == 0 ? "" : rows_at(builder, request.carried.rows, rows, further);

  const std::string scores = builder.reshape(best.values, {0, 1, -1});
  const std::string passes =
      builder.cast(builder.add("Greater", {scores, builder.scalar(options.conf)}), DType::float32);
  std::string keep = passes;
  if (options.iou < 1) {
    const Intersections shared =
        request.is_rotated() ? rotated_intersections(decoder, carried) : upright_intersections(decoder, boxes);
    std::string numbers = decoder.count_to(count);
    if (sizes == Sizes::changing) numbers = builder.add("Slice", {numbers, builder.integers({0}), compared});
    const std::string matrix = suppression_matrix(decoder, shared, labels, numbers, options.iou);
    for (int round = 0; round < nms_rounds; ++round)
      keep = decoder.apply("Relu", decoder.minus(passes, builder.add("MatMul", {keep, matrix})));
  }

  // Survivors rank above the rest, even with a score of 0.
  const std::string ranks = decoder.plus(decoder.times(scores, keep), decoder.plus(keep, -1.F));
  const std::string order = top(builder, builder.reshape(ranks, {0, -1}), builder.integers({given})).places;
  const auto as_column = [&](const std::string& row) { return builder.reshape(row, {0, -1, 1}); };
  const std::string are_real = rows_at(builder, as_column(keep), order, 1);
  const auto padded = [&](const std::string& table, std::int64_t columns) {
    const std::string real = decoder.times(rows_at(builder, table, order, columns), are_real);
    if (given == options.max_det) return real;
    return builder.add("Pad", {real, builder.integers({0, 0, 0, 0, options.max_det - given, 0})});
  };
  return {padded(boxes, 4), padded(as_column(scores), 1), padded(labels, 1), padded(as_column(keep), 1),
          further == 0 ? "" : padded(carried, further)};
}

std::string as_flat_rows(Decoder& decoder, const PaddedDetections& detections) {
  const auto& [boxes, scores, classes, are_real, carried] = detections;
  Names columns{decoder.times(decoder.build.reshape(image_numbers(decoder.build, boxes), {-1, 1, 1}), are_real), boxes,
                scores, classes};
  if (!carried.empty()) columns.push_back(carried);
  return decoder.plus(decoder.join(columns), decoder.plus(are_real, nms_padding));
}

}  // namespace detquant
