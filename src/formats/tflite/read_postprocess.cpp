// TFLite_Detection_PostProcess, which ends the models of TensorFlow's Object Detection API, in standard operators.
// It decodes boxes against anchors, runs NMS, and pads the best with zeros. Boxes are top, left, bottom, right.
#include <cmath>

#include "formats/tflite/reader.hpp"

namespace detquant::tflite {
namespace {

constexpr std::int64_t detection_columns = 6;

float setting(const Reader& reader, const Operator& step, const char* key, double fallback = NAN) {
  const double value = step.option(key, fallback);
  if (!(std::abs(value) < 1e6)) reader.refuse(step, fmt::format("its option {} is missing or out of range", key));
  return static_cast<float>(value);
}

std::string decoded_boxes(Reader& reader, const Operator& step) {
  Builder& build = reader.build;
  const std::string offsets = reader.operand(step, 0, plain_order(3));
  const std::string anchors = reader.operand(step, 2, plain_order(2));
  const std::string anchor_sizes = build.slice(anchors, 1, 2, 4);
  const auto scaled = [&](std::int64_t first, const char* vertical, const char* horizontal) {
    const std::vector factors{1 / setting(reader, step, vertical), 1 / setting(reader, step, horizontal)};
    return build.add("Mul", {build.slice(offsets, 2, first, first + 2), build.constant(Tensor::list(factors))});
  };
  const std::string centres = build.add(
      "Add", {build.add("Mul", {scaled(0, "y_scale", "x_scale"), anchor_sizes}), build.slice(anchors, 1, 0, 2)});
  const std::string halves = build.add("Mul", {build.add("Exp", {scaled(2, "h_scale", "w_scale")}),
                                               build.add("Mul", {anchor_sizes, build.scalar(0.5F)})});
  return build.concat({build.add("Sub", {centres, halves}), build.add("Add", {centres, halves})}, 2);
}

/// [survivors, 6]: a box, its class and its score. Unless NMS is regular, a box competes only with its best class.
std::string surviving_detections(Reader& reader, const Operator& step, std::int64_t most) {
  Builder& build = reader.build;
  const bool regular = step.option("use_regular_nms") != 0;
  const std::int64_t columns = reader.input(step, 1).shape.at(2);
  const auto classes = static_cast<std::int64_t>(setting(reader, step, "num_classes"));
  const std::string boxes = decoded_boxes(reader, step);
  const std::string scores = build.slice(reader.operand(step, 1, plain_order(3)), 2, columns - classes, columns);
  const std::string rivals = build.transpose(regular ? scores : build.reduce_max(scores, 2, true), {0, 2, 1});
  const auto list = [&](float value) { return build.constant(Tensor::list<float>({value})); };
  const auto limit = regular ? static_cast<std::int64_t>(setting(reader, step, "detections_per_class", 100)) : most;
  // TFLite keeps a score that equals the threshold, and ONNX does not.
  const float lowest = std::nextafter(setting(reader, step, "nms_score_threshold"), -INFINITY);
  const std::string chosen = build.add(
      "NonMaxSuppression",
      {boxes, rivals, build.integers({limit}), list(setting(reader, step, "nms_iou_threshold")), list(lowest)});
  const std::string places = build.gather(chosen, 1, {0, 2});
  const std::string labels = regular ? build.slice(chosen, 1, 1, 2)
                                     : build.add("GatherND", {build.add("ArgMax", {scores}, {{"axis", 2}}), places});
  return build.concat({build.add("GatherND", {boxes, places}), build.cast(labels, DType::float32),
                       build.add("Unsqueeze", {build.add("GatherND", {rivals, chosen}), build.integers({1})})},
                      1);
}

Stored read_postprocess(Reader& reader, const Operator& step) {
  Builder& build = reader.build;
  const auto most = static_cast<std::int64_t>(setting(reader, step, "max_detections"));
  if (most < 1 || reader.input(step, 0).shape.at(0) != 1 || setting(reader, step, "max_classes_per_detection", 1) != 1)
    reader.refuse(step, "it must take one image, and give one class for each of its detections");
  const std::string survivors = surviving_detections(reader, step, most);
  const std::string padded =
      build.concat({survivors, build.constant(Tensor(DType::float32, {most, detection_columns}))}, 0);
  const Names ranked{build.fresh("best_scores"), build.fresh("best_rows")};
  build.add({"TopK", {build.reshape(build.slice(padded, 1, 5, 6), {1, -1}), build.integers({most})}, ranked});
  const std::string rows = build.add("Gather", {padded, ranked[1]});
  const std::string found = build.cast(build.slice(build.add("Shape", {survivors}), 0, 0, 1), DType::float32);

  const std::array<Shape, 4> shapes{{{1, most, 4}, {1, most}, {1, most}, {1}}};
  for (std::size_t index = 0; index < shapes.size(); ++index) reader.declare_shape(step, index, shapes[index]);
  reader.give(step, 1, {build.reshape(build.slice(rows, 2, 4, 5), shapes[1]), {0, 1}});
  reader.give(step, 2, {ranked[0], {0, 1}});
  reader.give(step, 3, {build.add("Min", {found, build.scalar(static_cast<float>(most))}), {0}});
  return {build.slice(rows, 2, 0, 4), {0, 1, 2}};
}

}  // namespace

ReadRules postprocess_readers() { return {{"TFLite_Detection_PostProcess", read_postprocess}}; }

}  // namespace detquant::tflite
