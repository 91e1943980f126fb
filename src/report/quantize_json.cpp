#include <array>

#include "report/compiler_report.hpp"
#include "report/fp16_report.hpp"

namespace detquant {

Json json_of(const LayerCost& cost) { return {{"layer", cost.layer}, {"share", cost.share}}; }

Json json_of(const MeasuredLoss& loss) {
  return {{"points", json_of(loss.points)},
          {"images", loss.images},
          {"search_images", loss.search_images},
          {"budget", json_of(loss.budget)},
          {"conclusive", loss.conclusive}};
}

Json json_of(const TrainingPoint& point) { return {{"step", point.step}, {"loss", point.loss}}; }

Json json_of(const TrainingSummary& training) {
  return {{"images", training.images},
          {"steps", training.steps},
          {"seconds", training.seconds},
          {"resumed_at", training.resumed_at},
          {"curve", list_of(training.curve)},
          {"kept", json_of(training.kept)},
          {"agreement_before", training.agreement_before}};
}

std::string to_json(const QuantizeResult& result) {
  constexpr std::array decodes{"float", "cut", "integer"};  // In the order of DecodeForm.
  return written({{"output", json_of(result.output)},
                  {"passed", result.passed},
                  {"verdict", result.verdict},
                  {"head", json_of(result.head)},
                  {"preprocess", json_of(result.preprocess)},
                  {"target", target_names.at(static_cast<std::size_t>(result.target))},
                  {"passes", result.passes},
                  {"tail_nodes", result.tail_nodes},
                  {"decode", decodes.at(static_cast<std::size_t>(result.decode))},
                  {"sparse_head", result.sparse_head},
                  {"inputs", list_of(result.inputs)},
                  {"outputs", list_of(result.outputs)},
                  {"parts", list_of(result.parts)},
                  {"calibration_images", result.calibration_images},
                  {"check_images", result.check_images},
                  {"training", json_of(result.training)},
                  {"runtime", result.runtime},
                  {"agreement", result.agreement},
                  {"varied_agreement", json_of(result.varied_agreement)},
                  {"keypoint_agreement", json_of(result.keypoint_agreement)},
                  {"mask_agreement", json_of(result.mask_agreement)},
                  {"bf16_agreement", json_of(result.bf16_agreement)},
                  {"agreement_if_cut", json_of(result.agreement_if_cut)},
                  {"conf", json_of(result.conf)},
                  {"changes", json_of(result.changes)},
                  {"loss", json_of(result.loss)},
                  {"loss_if_cut", json_of(result.loss_if_cut)},
                  {"worst_layers", list_of(result.worst_layers)},
                  {"halves", json_of(result.halves)},
                  {"kept_scales", result.kept_scales},
                  {"convolutions", result.convolutions},
                  {"integer_convolutions", result.integer_convolutions},
                  {"integer_share", result.integer_share},
                  {"integer_confirmed", result.integer_confirmed},
                  {"int16_convolutions", result.int16_convolutions},
                  {"int16_share", result.int16_share},
                  {"float_layers", json_of(result.float_layers)},
                  {"speedup", result.speedup > 0 ? Json(result.speedup) : Json()},
                  {"size_ratio", result.size_ratio},
                  {"tensorrt", json_of(result.tensorrt)},
                  {"qnn", json_of(result.qnn)},
                  {"warnings", result.warnings}});
}

}  // namespace detquant
