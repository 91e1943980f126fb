#include "export/nms_nodes.hpp"

#include "export/matrix_nms.hpp"

namespace detquant {
namespace {

/// [survivors, columns]: the flat format's and then the carried ones, in the runtime's order, which is class by class.
std::string surviving_rows(const NmsRequest& request) {
  Builder& builder = request.decoder.build;
  const Decoded& decoded = request.decoded;
  const DetectionOptions& options = request.options;
  const std::string by_class = builder.transpose(decoded.scores, {0, 2, 1});
  const auto setting = [&](float value) { return builder.constant(Tensor::list<float>({value})); };
  const std::string chosen = builder.add(
      "NonMaxSuppression",
      {decoded.boxes, by_class, builder.integers({options.max_det}), setting(options.iou), setting(options.conf)});
  const std::string places = builder.gather(chosen, 1, {0, 2});
  const std::string boxes = builder.add("GatherND", {decoded.boxes, places});
  const std::string scores =
      builder.add("Unsqueeze", {builder.add("GatherND", {by_class, chosen}), builder.integers({1})});
  const std::string numbers = builder.cast(chosen, DType::float32);
  Names columns{builder.slice(numbers, 1, 0, 1), boxes, scores, builder.slice(numbers, 1, 1, 2)};
  if (!request.carried.rows.empty()) columns.push_back(builder.add("GatherND", {request.carried.rows, places}));
  return builder.concat(columns, 1);
}

/// [B, most, columns]: each image's best rows, and then padding.
std::string best_of_each_image(Builder& builder, const std::string& survivors, const std::string& any_batch,
                               std::int64_t most, std::int64_t columns) {
  const std::string rows = builder.concat(
      {builder.constant(Tensor({most, columns}, std::vector(most * columns, nms_padding))), survivors}, 0);
  const auto column = [&](std::int64_t index) {
    return builder.add("Gather", {rows, builder.integer(index)}, {{"axis", 1}});
  };
  const std::string images = image_numbers(builder, any_batch);
  // Other images' rows rank below the padding.
  const std::string is_padding = builder.add("Less", {column(0), builder.scalar(0)});
  const std::string counts = builder.add("Or", {builder.add("Equal", {images, column(0)}), is_padding});
  const std::string ranks = builder.add("Where", {counts, column(5), builder.scalar(2 * nms_padding)});
  const std::string order = builder.fresh("best_detections");
  builder.add({"TopK", {ranks, builder.integers({most})}, {builder.fresh("ranks"), order}});
  return builder.add("Gather", {rows, order});
}

}  // namespace

std::vector<NewOutput> batch_format(const std::string& count, const std::string& boxes, const std::string& scores,
                                    const std::string& classes, std::int64_t most) {
  return {{"graph2_num_predictions", count, DType::int64, {1}},
          {"graph2_pred_boxes", boxes, DType::float32, {most, 4}},
          {"graph2_pred_scores", scores, DType::float32, {most}},
          {"graph2_pred_classes", classes, DType::int64, {most}}};
}

std::vector<NewOutput> flat_outputs(const NmsRequest& request, const std::string& rows) {
  Decoder& decoder = request.decoder;
  const std::int64_t further = request.carried.width();
  const NewOutput table{"graph2_flat_predictions",
                        further == 0 ? rows : decoder.take(rows, 0, flat_columns),
                        DType::float32,
                        {flat_columns}};
  return request.with_extras({table}, decoder.take(rows, flat_columns, flat_columns + further));
}

std::int64_t candidates_for_nms(const DetectionOptions& options) { return std::max(1000, options.max_det); }

std::string count_passing(Builder& builder, const std::string& scores, float threshold, std::int64_t least,
                          std::int64_t most) {
  const std::string passing = builder.cast(builder.add("Greater", {scores, builder.scalar(threshold)}), DType::int64);
  return builder.add("Clip", {builder.add("ReduceSum", {passing}), builder.integer(least), builder.integer(most)});
}

std::string image_numbers(Builder& builder, const std::string& any_batch) {
  const std::string batch = builder.add("Gather", {builder.add("Shape", {any_batch}), builder.integer(0)});
  return builder.reshape(
      builder.cast(builder.add("Range", {builder.integer(0), batch, builder.integer(1)}), DType::float32), {-1, 1});
}

std::vector<NewOutput> add_standard_nms(const NmsRequest& request) {
  Builder& builder = request.decoder.build;
  const std::int64_t most = request.options.max_det;
  const std::int64_t columns = flat_columns + request.carried.width();
  const std::string rows =
      request.is_rotated() ? as_flat_rows(request.decoder, add_matrix_nms(request, Sizes::changing))
                           : best_of_each_image(builder, surviving_rows(request), request.decoded.boxes, most, columns);
  const auto column = [&](std::int64_t index) {
    return builder.add("Gather", {rows, builder.constant(Tensor::scalar(index))}, {{"axis", 2}});
  };
  const std::string is_real = builder.add("Greater", {column(0), builder.scalar(nms_padding)});
  if (request.format == Nms::flat) {
    const std::string flat =
        builder.add("Compress", {builder.reshape(rows, {-1, columns}), builder.reshape(is_real, {-1})}, {{"axis", 0}});
    return flat_outputs(request, flat);
  }
  const std::string count = builder.add("ReduceSum", {builder.cast(is_real, DType::int64), builder.integers({1})});
  return request.with_extras(
      batch_format(count, builder.slice(rows, 2, 1, 5), column(5), builder.cast(column(6), DType::int64), most),
      builder.slice(rows, 2, flat_columns, columns));
}

}  // namespace detquant
