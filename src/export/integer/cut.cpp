#include "export/integer/cut.hpp"

#include "detector/description/metadata.hpp"
#include "detector/postprocess/postprocessor.hpp"
#include "detector/postprocess/selection.hpp"
#include "export/attach.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// The source's outputs that hold more than boxes and scores, such as masks.
Names further_outputs(const DetectorModel& detector) {
  Names names = detector.source.output_names();
  if (!detector.head) return names;
  const Head& head = *detector.head;
  const Names reads = DecodeGraph(detector, head.candidates.decode).reads();
  std::erase_if(names, [&](const std::string& name) {
    if (head.summary.selection != "none") return !detector.shapes.at(name).is_feature_map();
    return std::ranges::count(reads, name) > 0 && !(head.extra && head.extra->tensor == name);
  });
  return names;
}

}  // namespace

void freeze(DetectorModel& detector) {
  if (fix_inputs(detector.graph, detector.input).size < 0)
    detector.graph.inputs[0].shape->front() = {static_cast<std::int64_t>(detector.input.batch)};
  fold_constants(detector.graph);
}

void finish_record(Graph& decode) {
  lower_opset(decode);
  if (decode.opset != lowest_opset)
    fail("{}: its decode cannot be recorded, since it needs opset {}, not {}", decode.label, decode.opset,
         lowest_opset);
  const Tensors results = run_once(decode, zero_inputs(decode));
  for (Value& output : decode.outputs)
    output = declare(output.name, results.at(output.name).dtype(), results.at(output.name).shape());
}

void describe_part(Graph& part, bool is_last) {
  if (!is_last) forget_decode(part);
  if (!takes_image(part)) forget_description(part);
  store_scales(part);
}

Reading dense_reading(const DetectorModel& detector) {
  if (!detector.head) return {};
  const Head& head = *detector.head;
  if (head.summary.family != "end-to-end" || head.summary.selection == "none") return head.candidates;
  const Tensors values = trace_values(detector.graph, detector.input.blank());
  const std::optional<Head> dense = find_candidates(Tail(detector.graph, detector.shapes, values, detector.input, {}));
  return dense && dense->summary.classes == head.summary.classes && !dense->candidates.extras == !head.candidates.extras
             ? Reading{dense->candidates.decode, Suppression::none, dense->candidates.rank_power,
                       dense->candidates.extras}
             : head.candidates;
}

Names name_ends(const Graph& graph, const std::vector<End>& ends) {
  Graph copy = graph;
  Builder builder(copy);
  Names names;
  for (const auto& [tensor, shape, role] : ends) {
    const std::string kind = role == Role::boxes ? "boxes" : role == Role::scores ? "scores" : "features";
    names.push_back(builder.fresh(shape.size() == 4 ? fmt::format("{}_{}x{}", kind, shape[3], shape[2]) : kind));
  }
  return names;
}

Shape leaving_shape(const Shape& shape, bool channels_last) {
  return channels_last && shape.size() == 4 ? Shape{shape[0], shape[2], shape[3], shape[1]} : shape;
}

RecordedDecode cut_off_decode(const DetectorModel& detector, const Reading& reading, const std::vector<End>& ends,
                              const Names& names, bool channels_last) {
  RecordedDecode record = record_from(detector.graph, ends, reading, further_outputs(detector));
  Graph& graph = record.graph;
  Builder builder(graph);
  for (std::size_t index = 0; index < ends.size(); ++index) {
    const End& end = ends[index];
    graph.inputs[index] = declare(names[index], DType::float32, leaving_shape(end.shape, channels_last));
    if (channels_last && end.shape.size() == 4) {
      builder.add("Transpose", {names[index]}, {{"perm", Ints{0, 3, 1, 2}}}, end.tensor);
    } else if (names[index] != end.tensor) {
      builder.add("Identity", {names[index]}, {}, end.tensor);
    }
  }
  builder.finish();
  if (detector.head) {
    record.head = detector.head->summary;
    record.head->boxes.reset();
  }
  return record;
}

}  // namespace detquant
