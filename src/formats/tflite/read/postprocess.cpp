// TFLite_Detection_PostProcess, which ends the models of TensorFlow's Object Detection API, in standard operators.
// It decodes boxes against anchors, runs NMS, and pads the best with zeros. Boxes are top, left, bottom, right.
#include <cmath>
#include <numeric>

#include "formats/tflite/read/reader.hpp"
#include "graph/padded_nms.hpp"

namespace detquant::tflite {
namespace {

/// Boxes lie near 0..1, so those that are moved by a multiple of this no longer overlap.
constexpr float class_distance = 8;

float setting(const Reader& reader, const Operator& op, const char* key, double fallback = NAN) {
  const double value = op.option(key, fallback);
  if (!(std::abs(value) < 1e6)) reader.refuse(op, fmt::format("its option {} is missing or out of range", key));
  return static_cast<float>(value);
}

std::string decoded_boxes(Reader& reader, const Operator& op) {
  Builder& build = reader.build;
  const std::string offsets = reader.operand(op, 0, plain_order(3));
  const std::string anchors = reader.operand(op, 2, plain_order(2));
  const std::string anchor_sizes = build.slice(anchors, 1, 2, 4);
  const auto scaled = [&](std::int64_t first, const char* vertical, const char* horizontal) {
    const std::vector factors{1 / setting(reader, op, vertical), 1 / setting(reader, op, horizontal)};
    return build.add("Mul", {build.slice(offsets, 2, first, first + 2), build.constant(Tensor::list(factors))});
  };
  const std::string centres = build.add(
      "Add", {build.add("Mul", {scaled(0, "y_scale", "x_scale"), anchor_sizes}), build.slice(anchors, 1, 0, 2)});
  const std::string half_sizes = build.add("Mul", {build.add("Exp", {scaled(2, "h_scale", "w_scale")}),
                                                   build.add("Mul", {anchor_sizes, build.scalar(0.5F)})});
  return build.concat({build.add("Sub", {centres, half_sizes}), build.add("Add", {centres, half_sizes})}, 2);
}

/// What competes in NMS, each [1,N,...]: every box with its best class, or in regular NMS with each of its classes.
struct Candidates {
  std::string boxes;
  std::string scores;
  std::string labels;
  std::string boxes_apart;  ///< Those that must not suppress each other do not overlap.
};

Candidates nms_candidates(Reader& reader, const Operator& op) {
  Builder& build = reader.build;
  const Shape& shape = reader.input(op, 1).shape;
  const auto classes = static_cast<std::int64_t>(setting(reader, op, "num_classes"));
  if (classes < 1 || classes > shape.at(2)) reader.refuse(op, "its number of classes does not fit its scores");
  const std::string boxes = decoded_boxes(reader, op);
  const std::string scores = build.slice(reader.operand(op, 1, plain_order(3)), 2, shape[2] - classes, shape[2]);
  if (op.option("use_regular_nms") == 0)
    return {boxes, build.reduce_max(scores, 2, true),
            build.cast(build.add("ArgMax", {scores}, {{"axis", 2}}), DType::float32), boxes};
  reader.budget.spend(classes * sizeof(float));
  std::vector<float> numbers(classes);
  std::iota(numbers.begin(), numbers.end(), 0.F);
  const std::string labels =
      build.reshape(build.add("Tile", {build.constant(Tensor::list(numbers)), build.integers({shape[1]})}), {1, -1, 1});
  const std::string repeated = build.reshape(build.add("Tile", {boxes, build.integers({1, 1, classes})}), {1, -1, 4});
  return {repeated, build.reshape(scores, {1, -1, 1}), labels,
          build.add("Add", {repeated, build.add("Mul", {labels, build.scalar(class_distance)})})};
}

Stored read_postprocess(Reader& reader, const Operator& op) {
  Builder& build = reader.build;
  const auto most = static_cast<std::int64_t>(setting(reader, op, "max_detections"));
  if (most < 1 || reader.input(op, 0).shape.at(0) != 1 || setting(reader, op, "max_classes_per_detection", 1) != 1)
    reader.refuse(op, "it must take one image, and give one class for each of its detections");
  if (op.option("use_regular_nms") != 0 && setting(reader, op, "detections_per_class", 100) < static_cast<float>(most))
    reader.refuse(op, "it keeps fewer detections of a class than in all");
  reader.budget.spend(2 * most * sizeof(std::int64_t));
  const Candidates candidates = nms_candidates(reader, op);
  // TFLite keeps a score that equals the threshold, and ONNX does not. A denormal number might count as 0.
  const float threshold = setting(reader, op, "nms_score_threshold");
  const float lowest = std::min(std::nextafter(threshold, -INFINITY), threshold - std::numeric_limits<float>::min());
  const PaddedNms nms = add_padded_nms(build, candidates.boxes_apart, build.reshape(candidates.scores, {1, 1, -1}),
                                       most, setting(reader, op, "nms_iou_threshold"), lowest);
  const std::string mask = build.reshape(survivor_mask(build, nms, most), {most, 1});
  const auto kept = [&](const std::string& all) {
    return build.add("Mul", {build.add("Gather", {all, nms.indices}, {{"axis", 1}}), mask});
  };

  const std::array<Shape, 4> shapes{{{1, most, 4}, {1, most}, {1, most}, {1}}};
  for (std::size_t index = 0; index < shapes.size(); ++index) reader.declare_shape(op, index, shapes[index]);
  reader.give(op, 1, {build.reshape(kept(candidates.labels), shapes[1]), {0, 1}});
  reader.give(op, 2, {build.reshape(kept(candidates.scores), shapes[2]), {0, 1}});
  reader.give(op, 3, {build.cast(nms.count, DType::float32), {0}});
  return {kept(candidates.boxes), {0, 1, 2}};
}

}  // namespace

ReadRules postprocess_readers() { return {{"TFLite_Detection_PostProcess", read_postprocess}}; }

}  // namespace detquant::tflite
