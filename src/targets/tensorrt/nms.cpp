#include "targets/tensorrt/nms.hpp"

#include "export/matrix_nms.hpp"

namespace detquant {
namespace {

/// The most that TensorRT's TopK gives.
constexpr int most_ranked = 3840;

std::vector<NewOutput> plugin_format(std::int64_t most, const Names& tensors) {
  return {{"num_dets", tensors[0], DType::int32, {1}},
          {"det_boxes", tensors[1], DType::float32, {most, 4}},
          {"det_scores", tensors[2], DType::float32, {most}},
          {"det_classes", tensors[3], DType::int32, {most}}};
}

}  // namespace

void check_tensorrt_nms(const DetectorModel& /*detector*/, Nms format, const DetectionOptions& options) {
  if (format != Nms::none && options.max_det > most_ranked)
    fail("--max-det must be at most {} for TensorRT", most_ranked);
}

std::vector<NewOutput> add_fixed_shape_nms(const NmsRequest& request) {
  Decoder& decoder = request.decoder;
  Builder& builder = decoder.build;
  const PaddedDetections found = add_matrix_nms(request);
  if (request.format == Nms::flat)
    return flat_outputs(request,
                        builder.reshape(as_flat_rows(decoder, found), {-1, flat_columns + request.carried.width()}));
  const auto& [boxes, scores, classes, are_real, carried] = found;
  const auto as_rows = [&](const std::string& column) { return builder.reshape(column, {0, -1}); };
  const std::string count = builder.add("ReduceSum", {as_rows(are_real), builder.integers({1})});
  return request.with_extras(
      plugin_format(request.options.max_det, {builder.cast(count, DType::int32), boxes, as_rows(scores),
                                              builder.cast(as_rows(classes), DType::int32)}),
      carried);
}

std::vector<NewOutput> add_plugin_nms(const NmsRequest& request) {
  // The plugin does not say which candidates it chose.
  if (request.format == Nms::flat || !request.carried.rows.empty()) return add_fixed_shape_nms(request);
  Builder& builder = request.decoder.build;
  const Decoded& decoded = request.decoded;
  const DetectionOptions& options = request.options;
  const std::int64_t most = options.max_det;
  std::vector<NewOutput> outputs = plugin_format(most, Names(4));
  Node plugin{.op = "EfficientNMS_TRT",
              .inputs = {decoded.boxes, decoded.scores},
              .attributes = {{"plugin_version", std::string("1")},
                             {"score_threshold", options.conf},
                             {"iou_threshold", options.iou},
                             {"max_output_boxes", most},
                             {"background_class", std::int64_t{-1}},
                             {"score_activation", std::int64_t{0}},
                             {"box_coding", std::int64_t{0}}},
              .domain = "TRT"};
  for (NewOutput& output : outputs) plugin.outputs.push_back(output.tensor = builder.fresh("nms_" + output.name));
  request.graph.other_opsets.emplace(plugin.domain, 1);
  builder.add(std::move(plugin));
  return outputs;
}

}  // namespace detquant
