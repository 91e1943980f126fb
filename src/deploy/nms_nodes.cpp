#include "deploy/nms_nodes.hpp"

#include "graph/padded_nms.hpp"

namespace detquant {
namespace {

constexpr std::int64_t flat_columns = 7;
constexpr float padding = -1;

/// [survivors, 7] in the flat format's columns, but in the runtime's order, which is class by class.
std::string surviving_rows(Builder& builder, const Decoded& decoded, const DetectionOptions& options) {
  const std::string by_class = builder.transpose(decoded.scores, {0, 2, 1});
  const auto setting = [&](float value) { return builder.constant(Tensor::list<float>({value})); };
  const std::string chosen = builder.add(
      "NonMaxSuppression",
      {decoded.boxes, by_class, builder.integers({options.max_det}), setting(options.iou), setting(options.conf)});
  const std::string boxes = builder.add("GatherND", {decoded.boxes, builder.gather(chosen, 1, {0, 2})});
  const std::string scores =
      builder.add("Unsqueeze", {builder.add("GatherND", {by_class, chosen}), builder.integers({1})});
  const std::string numbers = builder.cast(chosen, DType::float32);
  return builder.concat({builder.slice(numbers, 1, 0, 1), boxes, scores, builder.slice(numbers, 1, 1, 2)}, 1);
}

/// [B, most, 7]: each image's best rows, and then padding.
std::string best_of_each_image(Builder& builder, const std::string& survivors, const std::string& any_batch,
                               std::int64_t most) {
  const std::string rows = builder.concat(
      {builder.constant(Tensor({most, flat_columns}, std::vector(most * flat_columns, padding))), survivors}, 0);
  const auto whole = [&](std::int64_t value) { return builder.constant(Tensor::scalar(value)); };
  const auto column = [&](std::int64_t index) { return builder.add("Gather", {rows, whole(index)}, {{"axis", 1}}); };
  const std::string batch = builder.add("Gather", {builder.add("Shape", {any_batch}), whole(0)});
  const std::string images =
      builder.reshape(builder.cast(builder.add("Range", {whole(0), batch, whole(1)}), DType::float32), {-1, 1});
  // Other images' rows rank below the padding.
  const std::string is_padding = builder.add("Less", {column(0), builder.scalar(0)});
  const std::string counts = builder.add("Or", {builder.add("Equal", {images, column(0)}), is_padding});
  const std::string ranks = builder.add("Where", {counts, column(5), builder.scalar(2 * padding)});
  const std::string order = builder.fresh("best_detections");
  builder.add({"TopK", {ranks, builder.integers({most})}, {builder.fresh("ranks"), order}});
  return builder.add("Gather", {rows, order});
}

std::vector<NewOutput> batch_format(const std::string& count, const std::string& boxes, const std::string& scores,
                                    const std::string& classes, std::int64_t most) {
  return {{"graph2_num_predictions", count, DType::int64, {1}},
          {"graph2_pred_boxes", boxes, DType::float32, {most, 4}},
          {"graph2_pred_scores", scores, DType::float32, {most}},
          {"graph2_pred_classes", classes, DType::int64, {most}}};
}

/// The largest values of a tensor, and their flat places.
std::pair<std::string, std::string> largest(Builder& builder, const std::string& tensor, std::int64_t count) {
  const Names results{builder.fresh("largest"), builder.fresh("places")};
  builder.add({"TopK", {builder.reshape(tensor, {-1}), builder.integers({count})}, results});
  return {results[0], results[1]};
}

}  // namespace

std::int64_t candidates_for_nms(const DetectionOptions& options) { return std::max(1000, options.max_det); }

std::vector<NewOutput> add_nms(Builder& builder, const Decoded& decoded, Nms format, const DetectionOptions& options) {
  const std::int64_t most = options.max_det;
  const std::string survivors = surviving_rows(builder, decoded, options);
  const std::string rows = best_of_each_image(builder, survivors, decoded.boxes, most);
  const auto column = [&](std::int64_t index) {
    return builder.add("Gather", {rows, builder.constant(Tensor::scalar(index))}, {{"axis", 2}});
  };
  const std::string is_real = builder.add("Greater", {column(0), builder.scalar(padding)});
  if (format == Nms::flat) {
    const std::string flat = builder.add(
        "Compress", {builder.reshape(rows, {-1, flat_columns}), builder.reshape(is_real, {-1})}, {{"axis", 0}});
    return {{"graph2_flat_predictions", flat, DType::float32, {flat_columns}}};
  }
  const std::string count = builder.add("ReduceSum", {builder.cast(is_real, DType::int64), builder.integers({1})});
  return batch_format(count, builder.slice(rows, 2, 1, 5), column(5), builder.cast(column(6), DType::int64), most);
}

std::vector<NewOutput> add_fixed_nms(Decoder& decoder, const Decoded& decoded, std::int64_t classes, Size input,
                                     const DetectionOptions& options) {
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
    return decoder.plus(decoder.times(rows_at(table, nms.indices), mask), decoder.plus(mask, padding));
  };
  return batch_format(builder.reshape(nms.count, {1, 1}), padded(boxes),
                      builder.reshape(padded(builder.reshape(scores, {1, -1, 1})), {1, most}),
                      builder.cast(builder.reshape(padded(labels), {1, most}), DType::int64), most);
}

std::vector<NewOutput> add_efficient_nms(Builder& builder, const Decoded& decoded, const DetectionOptions& options) {
  const std::int64_t most = options.max_det;
  std::vector<NewOutput> outputs{{"num_dets", "", DType::int32, {1}},
                                 {"det_boxes", "", DType::float32, {most, 4}},
                                 {"det_scores", "", DType::float32, {most}},
                                 {"det_classes", "", DType::int32, {most}}};
  Node plugin{.op = "EfficientNMS_TRT",
              .inputs = {decoded.boxes, decoded.scores},
              .attributes = {{"plugin_version", std::string("1")},
                             {"score_threshold", options.conf},
                             {"iou_threshold", options.iou},
                             {"max_output_boxes", most},
                             {"background_class", std::int64_t{-1}},
                             {"score_activation", std::int64_t{0}},
                             {"box_coding", std::int64_t{0}}},
              .domain = tensorrt_domain};
  for (NewOutput& output : outputs) plugin.outputs.push_back(output.tensor = builder.fresh("nms_" + output.name));
  builder.add(std::move(plugin));
  return outputs;
}

}  // namespace detquant
