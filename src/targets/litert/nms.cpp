#include "targets/litert/nms.hpp"

#include <algorithm>

#include "export/matrix_nms.hpp"
#include "graph/padded_nms.hpp"

namespace detquant {
namespace {

/// The largest values of a tensor, and their flat places.
std::pair<std::string, std::string> largest(Builder& builder, const std::string& tensor, std::int64_t count) {
  const Names results{builder.fresh("largest"), builder.fresh("places")};
  builder.add({"TopK", {builder.reshape(tensor, {-1}), builder.integers({count})}, results});
  return {results[0], results[1]};
}

std::vector<NewOutput> add_rotated_nms(const NmsRequest& request) {
  Decoder& decoder = request.decoder;
  Builder& builder = decoder.build;
  const PaddedDetections found = add_matrix_nms(request);
  const auto padded = [&](const std::string& table) {
    return decoder.plus(table, decoder.plus(found.are_real, nms_padding));
  };
  const auto as_row = [&](const std::string& column) { return builder.reshape(column, {1, -1}); };
  const std::string count = builder.add("ReduceSum", {as_row(found.are_real), builder.integers({1})});
  return request.with_extras(
      batch_format(builder.cast(count, DType::int64), padded(found.boxes), as_row(padded(found.scores)),
                   builder.cast(as_row(padded(found.classes)), DType::int64), request.options.max_det),
      padded(found.carried));
}

}  // namespace

void check_fixed_nms(const DetectorModel& detector, Nms format, const DetectionOptions& /*options*/) {
  if (format == Nms::flat) fail("a TFLite file's outputs have fixed shapes, which rules out --nms flat: use batch");
  if (format == Nms::batch && detector.input.batch > 1) {
    fail("{}: it takes {} images at once, and TFLite's NMS takes one. Use --nms none", detector.source.label,
         detector.input.batch);
  }
}

std::vector<NewOutput> add_fixed_nms(const NmsRequest& request) {
  if (request.is_rotated()) return add_rotated_nms(request);
  Decoder& decoder = request.decoder;
  const Decoded& decoded = request.decoded;
  const DetectorModel& detector = request.detector;
  const DetectionOptions& options = request.options;
  const std::int64_t classes = detector.head->summary.classes;
  const Size input = detector.input.size;
  Builder& builder = decoder.build;
  const std::int64_t most = options.max_det;
  const std::int64_t count = std::min(decoder.candidates, candidates_for_nms(options));
  const auto rows_at = [&](const std::string& rows, const std::string& places) {
    return builder.add("Gather", {rows, places}, {{"axis", 1}});
  };
  const std::string best = largest(builder, builder.reduce_max(decoded.scores, 2, false), count).second;
  // Each class of a box competes by itself.
  const auto [scores, pairs] =
      largest(builder, rows_at(decoded.scores, best), count * std::min<std::int64_t>(classes, 3));
  const std::string numbers = builder.cast(pairs, DType::float32);
  const auto width = static_cast<float>(classes);
  const std::string rows = builder.cast(decoder.times(decoder.plus(numbers, 0.5F), 1 / width), DType::int64);
  const std::string labels =
      builder.reshape(decoder.minus(numbers, decoder.times(builder.cast(rows, DType::float32), width)), {1, -1, 1});
  const std::string boxes = rows_at(rows_at(decoded.boxes, best), rows);
  // TFLite's NMS knows no classes, so each gets a region of its own.
  const std::string apart = decoder.plus(boxes, decoder.times(labels, 4.F * std::max(input.width, input.height)));
  const PaddedNms nms =
      add_padded_nms(builder, apart, builder.reshape(scores, {1, 1, -1}), most, options.iou, options.conf);
  const std::string mask = builder.reshape(survivor_mask(builder, nms, most), {1, most, 1});
  const auto padded = [&](const std::string& table) {
    return decoder.plus(decoder.times(rows_at(table, nms.indices), mask), decoder.plus(mask, nms_padding));
  };
  const std::string& further = request.carried.rows;
  return request.with_extras(batch_format(builder.reshape(nms.count, {1, 1}), padded(boxes),
                                          builder.reshape(padded(builder.reshape(scores, {1, -1, 1})), {1, most}),
                                          builder.cast(builder.reshape(padded(labels), {1, most}), DType::int64), most),
                             further.empty() ? "" : padded(rows_at(rows_at(further, best), rows)));
}

}  // namespace detquant
