#include "report/json.hpp"

#include "report/compiler_report.hpp"

#include <fmt/format.h>

#include <cmath>

#include "data/images/preprocess_text.hpp"
#include "report/coco_figures.hpp"
#include "report/writers/detection_writer.hpp"

namespace detquant {

/// By way of its shortest digits, or 103.53 would be written as 103.52999877929688.
Json json_of(const float& value) { return std::isfinite(value) ? Json::parse(fmt::to_string(value)) : Json(); }

Json json_of(const std::filesystem::path& path) { return path.empty() ? Json() : Json(path.string()); }

Json json_of(const Interval& interval) {
  return {{"value", interval.value}, {"low", interval.low}, {"high", interval.high}};
}

Json json_of(const HeadSummary& head) {
  Json anchors = Json::array();
  for (const std::vector<float>& level : head.anchors) anchors.push_back(list_of(level));
  return {{"family", head.family},
          {"title", head.title},
          {"classes", head.classes},
          {"names", head.names},
          {"names_source", head.names_source},
          {"selection", head.selection},
          {"strides", list_of(head.strides)},
          {"anchors", anchors},
          {"boxes", json_of(head.boxes)},
          {"normalised", json_of(head.normalised)},
          {"scale_x_y", list_of(head.scale_x_y)},
          {"new_coords", json_of(head.new_coords)},
          {"class_columns", head.class_columns},
          {"softmax", json_of(head.softmax)},
          {"cell_offset", json_of(head.cell_offset)},
          {"variances", list_of(head.variances)},
          {"y_first", json_of(head.y_first)},
          {"keypoints", head.keypoints},
          {"masks", head.masks},
          {"oriented", head.oriented},
          {"confirmed", head.confirmed},
          {"guess", head.guess.empty() ? Json() : Json(head.guess)}};
}

Json json_of(const PreprocessChoice& choice) {
  const Preprocess& preprocess = choice.preprocess;
  return {{"order", preprocess.bgr ? "bgr" : "rgb"},
          {"mean", list_of(preprocess.mean)},
          {"std", list_of(preprocess.std)},
          {"fit", name_of(preprocess.fit)},
          {"size", {preprocess.size.width, preprocess.size.height}},
          {"source", choice.source},
          {"close_call", choice.close_call},
          {"evidence", choice.evidence}};
}

Json json_of(const DetectionChanges& changes) {
  return {{"reference", changes.reference}, {"missed", changes.missed}, {"extra", changes.extra}};
}

Json json_of(const ClassScore& score) {
  return {{"index", score.index},
          {"name", score.name},
          {"objects", score.objects},
          {"map", score.map},
          {"map50", score.map50}};
}

Json json_of(const TaskScore& score) {
  return {{"map", json_of(score.map)},
          {"map50", json_of(score.map50)},
          {"difference", json_of(score.difference)},
          {"agreement", json_of(score.agreement)}};
}

Json json_of(const ModelScore& score) {
  Json json{{"model", score.model}, {"preprocess", json_of(score.preprocess)}};
  const CocoFigures figures = score.coco.value_or(CocoFigures());
  for (const FigureName& name : coco_figure_names) json[name.key] = json_of(figures.*name.member);
  json["difference"] = json_of(score.difference);
  json["agreement"] = json_of(score.agreement);
  json["keypoints"] = json_of(score.keypoints);
  json["masks"] = json_of(score.masks);
  json["bytes"] = score.bytes;
  json["ms"] = json_of(score.ms);
  json["classes"] = list_of(score.classes);
  return json;
}

Json json_of(const DetectedObject& object) {
  Json json{{"box", list_of(object.box)},
            {"score", json_of(object.score)},
            {"class_index", object.class_index},
            {"class_name", object.class_name}};
  for (const auto& point : object.keypoints) json["keypoints"].push_back(list_of(point));
  if (const auto& mask = object.mask)
    json["mask"] = {{"size", {mask->size.height, mask->size.width}}, {"counts", mask->counts}};
  if (const auto& turned = object.oriented_box) {
    json["angle"] = json_of(turned->back());
    json["oriented_box"] = list_of(*turned);
  }
  return json;
}

Json json_of(const ImageResult& image) {
  return {{"file", json_of(image.file)},
          {"frame", json_of(image.frame)},
          {"size", {image.size.width, image.size.height}},
          {"detections", list_of(image.detections)}};
}

Json json_of(const ClassCount& count) {
  return {{"index", count.index}, {"name", count.name}, {"detections", count.detections}};
}

Json json_of(const OperatorTime& time) { return {{"op", time.op}, {"nodes", time.nodes}, {"ms", time.ms}}; }

Json json_of(const ModelTime& time) {
  return {{"model", time.model}, {"ms", time.ms}, {"speedup", time.speedup}, {"operators", list_of(time.operators)}};
}

Json json_of(const Port& port) {
  Json shape = Json::array();
  for (const auto& dimension : port.shape) std::visit([&](const auto& value) { shape.push_back(value); }, dimension);
  return {{"name", port.name},
          {"dtype", port.dtype},
          {"shape", shape},
          {"scale", json_of(port.scale)},
          {"zero_point", json_of(port.zero_point)},
          {"layout", json_of(port.layout)},
          {"value", port.value.empty() ? Json() : Json(port.value)},
          {"source", json_of(port.source)}};
}

Json json_of(const ChainPart& part) {
  return {{"name", part.name},
          {"file", json_of(part.file)},
          {"inputs", list_of(part.inputs)},
          {"outputs", list_of(part.outputs)}};
}

Json json_of(const Cut& cut) {
  return {{"tensors", cut.tensors}, {"elements", cut.elements}, {"share_before", cut.share_before}};
}

std::string written(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n"; }

std::string to_json(const EvalResult& result) {
  return written({{"images", result.images},
                  {"models", list_of(result.models)},
                  {"report", json_of(result.report)},
                  {"warnings", result.warnings}});
}

std::string to_json(const DetectResult& result) {
  return written({{"output", json_of(result.output)},
                  {"head", json_of(result.head)},
                  {"preprocess", json_of(result.preprocess)},
                  {"images", result.images},
                  {"detections", result.detections},
                  {"classes", list_of(result.classes)},
                  {"fps", result.fps},
                  {"dropped", json_of(result.dropped)},
                  {"results", result.results ? list_of(*result.results) : Json()},
                  {"warnings", result.warnings}});
}

std::string to_json(const ImageResult& result) { return written(json_of(result)); }

std::string to_json_line(const ImageResult& result) {
  return json_of(result).dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::string to_json(const BenchResult& result) {
  return written({{"runtime", result.runtime},
                  {"threads", result.threads},
                  {"models", list_of(result.models)},
                  {"warnings", result.warnings}});
}

std::string to_json(const InspectResult& result) {
  return written({{"model", result.model},
                  {"inputs", list_of(result.inputs)},
                  {"outputs", list_of(result.outputs)},
                  {"head", json_of(result.head)},
                  {"preprocess", json_of(result.preprocess)},
                  {"tail_nodes", result.tail_nodes},
                  {"layers", result.layers},
                  {"integer_layers", json_of(result.integer_layers)},
                  {"parts", list_of(result.parts)},
                  {"cuts", result.cuts ? list_of(*result.cuts) : Json()},
                  {"saved", json_of(result.saved)},
                  {"code", json_of(result.code)},
                  {"warnings", result.warnings}});
}

std::string to_json(const ExportResult& result) {
  return written({{"output", json_of(result.output)},
                  {"head", json_of(result.head)},
                  {"preprocess", json_of(result.preprocess)},
                  {"inputs", list_of(result.inputs)},
                  {"outputs", list_of(result.outputs)},
                  {"sparse_head", result.sparse_head},
                  {"command", json_of(result.command)},
                  {"tensorrt", json_of(result.tensorrt)},
                  {"qnn", json_of(result.qnn)},
                  {"warnings", result.warnings}});
}

}  // namespace detquant
