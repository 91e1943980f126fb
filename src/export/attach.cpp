#include "export/attach.hpp"

#include <fmt/ranges.h>

#include "detector/description/recorded_decode.hpp"
#include "detector/postprocess/predictor.hpp"
#include "detector/preprocess/conventions.hpp"
#include "export/integer/integer_builder.hpp"
#include "export/sparse/sparse.hpp"
#include "formats/onnx/onnx.hpp"

namespace detquant {
namespace {

/// Each row of padding is stored in the model, so --max-det needs a bound.
constexpr int most_rows = 100000;

void warn_of_lost_outputs(const DetectorModel& detector, const Names& reads, Warnings& warnings) {
  const Head& head = *detector.head;
  Names lost;
  for (const std::string& name : detector.source.output_names()) {
    const bool is_map = detector.shapes.at(name).shape.size() == 4;
    if (std::ranges::count(reads, name) == 0 && (is_map || head.summary.selection == "none")) lost.push_back(name);
  }
  if (head.extra && !head.candidates.extras) lost.push_back("the last columns of " + head.extra->tensor);
  if (detector.withheld) lost.push_back("what " + detector.withheld->cause + " computes");
  if (!lost.empty()) warnings.push_back(fmt::format("only the detections are kept, not {}", fmt::join(lost, ", ")));
}

DetectionOptions limits_for(const Head& head, DetectionOptions options) {
  if (head.candidates.suppression == Suppression::none) options.iou = 1;  // No overlap is more.
  return options;
}

}  // namespace

Dimension fix_inputs(Graph& graph, const ImageInput& input) {
  drop_unread_inputs(graph);
  const bool has_extras = graph.inputs.size() > 1 || !input.takes_pixels();
  std::erase_if(graph.inputs, [&](const Value& value) { return input.is_constant(value.name); });
  for (const auto& [name, tensor] : input.extras) {
    if (input.is_constant(name)) graph.constants.emplace(name, tensor);
  }
  Dimension batch = graph.inputs.at(0).shape->front();
  const Tensors blank = input.blank();
  for (Value& value : graph.inputs) value = declare(value.name, value.dtype, blank.at(value.name).shape());
  if (has_extras) return {static_cast<std::int64_t>(input.batch)};
  if (batch.size < 0 && batch.symbol.empty()) batch.symbol = "batch";
  return graph.inputs[0].shape->front() = batch;
}

void check_attachable(const DetectorModel& detector, Nms format, const DetectionOptions& options,
                      const ExportRules& rules) {
  detector.known_head("attach a decode to it");
  if (options.max_det > most_rows) fail("--max-det must be at most {} for NMS inside a model", most_rows);
  if (rules.check_nms) rules.check_nms(detector, format, options);
}

Graph attach_outputs(const DetectorModel& detector, const Graph& source, Nms format, const DetectionOptions& options,
                     Warnings& warnings, const ExportRules& rules) {
  check_attachable(detector, format, options, rules);
  const Head& head = *detector.head;
  const Names reads = DecodeGraph(detector, head.candidates).reads();
  warn_of_lost_outputs(detector, reads, warnings);
  Graph graph = with_tensors(source.opset < lowest_opset ? raise_opset(source, lowest_opset) : source, reads);
  Builder builder(graph);
  const bool ranks = format == Nms::flat || (format == Nms::batch && rules.ranks_for_batch);
  Decoder decoder(builder, ranks ? std::optional(candidates_for_nms(options)) : std::nullopt);
  const Decoded decoded = head.candidates.decode(decoder);

  std::vector<NewOutput> outputs{
      {"boxes", decoded.boxes, DType::float32, {decoder.candidates, 4}},
      {"scores", decoded.scores, DType::float32, {decoder.candidates, head.summary.classes}}};
  const auto [carried, prototypes] = add_extra_columns(decoder, detector, head.candidates);
  if (format == Nms::none) {
    std::ranges::move(extra_outputs(builder, carried, carried.rows, decoder.candidates), std::back_inserter(outputs));
  } else {
    outputs = rules.add_nms({graph, decoder, decoded, detector, format, limits_for(head, options), carried});
  }
  const std::size_t tables = format == Nms::flat ? outputs.size() : 0;
  if (prototypes) outputs.push_back(*prototypes);
  graph.outputs.clear();
  for (const NewOutput& output : outputs) graph.outputs.push_back({output.tensor});
  builder.finish();

  const Dimension batch = fix_inputs(graph, detector.input);
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const NewOutput& output = outputs[index];
    take_name(graph, output.tensor, output.name);
    std::vector<Dimension>& shape = *(graph.outputs[index] = declare(output.name, output.dtype, output.shape)).shape;
    shape.insert(shape.begin(), index < tables ? Dimension{-1, "detections"} : batch);
  }
  tidy(graph);
  forget_decode(graph);
  Graph runnable = graph;
  withhold_unrunnable(runnable);
  Session(runnable).run(detector.input.blank());
  return graph;
}

bool make_head_sparse(const DetectorModel& detector, Graph& graph, Nms format, const DetectionOptions& options,
                      const ExportRules& rules) {
  if (format == Nms::none || !rules.has_sparse_heads) return false;
  std::optional<Graph> sparse = with_sparse_head(detector, graph, format, limits_for(*detector.head, options));
  if (sparse) graph = std::move(*sparse);
  return sparse.has_value();
}

Preprocess attach_scaling(Graph& graph, const ImageInput& input, const Preprocess& preprocess,
                          const ExportRules& rules) {
  if (!input.others.empty()) fail("{}: --preprocess is for a model with one image input", graph.label);
  const PixelFormat& format = input.format;
  Preprocess bytes = conventions::arranged(conventions::bytes, preprocess.bgr, preprocess.fit);
  bytes.size = preprocess.size;
  if (format.dtype == DType::uint8 && format.qparams.value_or(QParams{}) == QParams{} && preprocess == bytes)
    return bytes;

  Builder builder(graph);
  const Value port = graph.inputs.at(0);
  const std::string scaled = builder.fresh(port.name + "_scaled");
  rename(graph, port.name, scaled);
  graph.inputs = {{port.name, DType::uint8, port.shape}};
  const auto by_channel = [&](const std::array<float, 3>& values) {
    const Shape shape = format.channels_last ? Shape{format.channels} : Shape{format.channels, 1, 1};
    return builder.constant(Tensor(shape, std::vector(values.begin(), values.begin() + format.channels)));
  };
  // One scale is stated in the way that tools expect of a quantized input, so that they can feed it as before.
  const bool casts = rules.casts_pixels;
  const bool one_scale =
      !casts && preprocess.mean == bytes.mean && std::ranges::count(preprocess.std, preprocess.std[0]) == 3;
  std::string values =
      casts ? builder.cast(port.name, DType::float32)
            : IntegerBuilder(builder, DType::uint8).dequantize(port.name, {one_scale ? 1 / preprocess.std[0] : 1});
  if (!one_scale)
    values =
        builder.add("Div", {builder.add("Sub", {values, by_channel(preprocess.mean)}), by_channel(preprocess.std)});
  if (size_of(format.dtype) == 1) {
    IntegerBuilder(builder, format.dtype)
        .quantize(values, as_unsigned(format.qparams.value_or(QParams{}), format.dtype), scaled);
  } else {
    builder.add("Cast", {values}, {{"to", static_cast<std::int64_t>(format.dtype)}}, scaled);
  }
  builder.finish();
  return one_scale ? preprocess : bytes;
}

}  // namespace detquant
