#include "report/json.hpp"

namespace detquant {
namespace {

Json name_or_null(const std::string& name) { return name.empty() ? Json() : Json(name); }

}  // namespace

Json json_of(const ValueRange& range) { return {range.low, range.high}; }

Json json_of(const ValueHistogram& histogram) {
  return {{"span", json_of(histogram.span)}, {"counts", histogram.counts}, {"range", json_of(histogram.range)}};
}

Json json_of(const Finding& finding) {
  return {{"cause", finding.cause},
          {"source_tensor", name_or_null(finding.source_tensor)},
          {"converted_tensor", name_or_null(finding.converted_tensor)},
          {"source_node", name_or_null(finding.source_node)},
          {"converted_node", name_or_null(finding.converted_node)},
          {"message", finding.message},
          {"evidence", finding.evidence},
          {"fix", finding.fix},
          {"float_nodes", finding.float_nodes},
          {"effect", json_of(finding.effect)},
          {"recovered", json_of(finding.recovered)},
          {"histogram", json_of(finding.histogram)}};
}

Json json_of(const Differences& changes) {
  return {{"reference", changes.reference}, {"missed", changes.missed},     {"extra", changes.extra},
          {"moved", changes.moved},         {"rescored", changes.rescored}, {"relabelled", changes.relabelled}};
}

Json json_of(const LayerError& layer) {
  return {{"source_tensor", layer.source_tensor},
          {"converted_tensor", layer.converted_tensor},
          {"own", json_of(layer.own)},
          {"total", layer.total}};
}

Json json_of(const LabelledComparison& labelled) {
  return {{"source_map", labelled.source_map},
          {"converted_map", labelled.converted_map},
          {"difference", json_of(labelled.difference)}};
}

Json json_of(const SavedInputs& saved) {
  return {{"polygraphy", json_of(saved.polygraphy)}, {"trtexec", saved.trtexec}};
}

std::string to_json(const CompareResult& result) {
  return written({{"source", result.source},
                  {"converted", name_or_null(result.converted)},
                  {"passed", result.passed},
                  {"verdict", result.verdict},
                  {"images", result.images},
                  {"head", json_of(result.head)},
                  {"preprocess", json_of(result.preprocess)},
                  {"agreement", json_of(result.agreement)},
                  {"keypoint_agreement", json_of(result.keypoint_agreement)},
                  {"mask_agreement", json_of(result.mask_agreement)},
                  {"conf", json_of(result.conf)},
                  {"changes", json_of(result.changes)},
                  {"labelled", json_of(result.labelled)},
                  {"seen", result.seen},
                  {"not_seen", result.not_seen},
                  {"findings", list_of(result.findings)},
                  {"recovered", json_of(result.recovered)},
                  {"layers", list_of(result.layers)},
                  {"saved_inputs", json_of(result.saved_inputs)},
                  {"report", json_of(result.report)},
                  {"warnings", result.warnings}});
}

}  // namespace detquant
