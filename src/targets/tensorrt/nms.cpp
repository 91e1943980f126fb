#include "targets/tensorrt/nms.hpp"

namespace detquant {

std::vector<NewOutput> add_efficient_nms(Graph& graph, Decoder& decoder, const Decoded& decoded,
                                         const Detector& /*detector*/, const DetectionOptions& options) {
  Builder& builder = decoder.build;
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
              .domain = "TRT"};
  for (NewOutput& output : outputs) plugin.outputs.push_back(output.tensor = builder.fresh("nms_" + output.name));
  graph.other_opsets.emplace(plugin.domain, 1);
  builder.add(std::move(plugin));
  return outputs;
}

}  // namespace detquant
