#include "report/json.hpp"

namespace detquant {

template <>
Json json_of(const LayerCost& cost) {
  return {{"layer", cost.layer}, {"share", cost.share}};
}

template <>
Json json_of(const MeasuredLoss& loss) {
  return {{"points", json_of(loss.points)},
          {"images", loss.images},
          {"search_images", loss.search_images},
          {"budget", json_of(loss.budget)},
          {"conclusive", loss.conclusive}};
}

std::string to_json(const QuantizeResult& result) {
  return written({{"output", json_of(result.output)},
                  {"passed", result.passed},
                  {"verdict", result.verdict},
                  {"head", json_of(result.head)},
                  {"preprocess", json_of(result.preprocess)},
                  {"tail_nodes", result.tail_nodes},
                  {"calibration_images", result.calibration_images},
                  {"check_images", result.check_images},
                  {"runtime", result.runtime},
                  {"agreement", result.agreement},
                  {"conf", json_of(result.conf)},
                  {"changes", json_of(result.changes)},
                  {"loss", json_of(result.loss)},
                  {"worst_layers", list_of(result.worst_layers)},
                  {"kept_scales", result.kept_scales},
                  {"convolutions", result.convolutions},
                  {"integer_convolutions", result.integer_convolutions},
                  {"integer_share", result.integer_share},
                  {"speedup", result.speedup},
                  {"size_ratio", result.size_ratio},
                  {"warnings", result.warnings}});
}

}  // namespace detquant
