#include "export/ultralytics.hpp"

#include <nlohmann/json.hpp>

#include "data/text.hpp"
#include "detector/description/metadata.hpp"
#include "detector/description/recorded_decode.hpp"
#include "detector/postprocess/postprocessor.hpp"
#include "detector/preprocess/known_preprocess.hpp"

namespace detquant {
namespace {

/// Ultralytics parses these values as Python, as it does an ONNX file's. YOLOv5's own repository parses nothing, and so
/// gets a number and a list for the two keys that it reads.
std::string metadata_file(const Graph& graph, Size input) {
  nlohmann::ordered_json keys;
  for (const auto& [key, value] : graph.metadata) {
    if (!key.starts_with("detquant")) keys[key] = value;
  }
  if (const auto stride = parse_number(*graph.metadata_value("stride"))) keys["stride"] = std::lround(*stride);
  keys.erase("names");
  for (const std::string& name : stored_description(graph).classes) {
    const std::string index = std::to_string(keys["names"].size());
    keys["names"][index] = name;
  }
  keys["imgsz"] = {input.height, input.width};
  // The file has one size, and a dynamic model would be fed others.
  constexpr std::string_view dynamic = "'dynamic': True";
  if (std::string arguments = keys.value("args", ""); arguments.find(dynamic) != std::string::npos)
    keys["args"] = arguments.replace(arguments.find(dynamic), dynamic.size(), "'dynamic': False");
  return keys.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

/// The output that holds decoded boxes in pixels, if there is one.
std::optional<std::string> output_in_pixels(const DetectorModel& model) {
  if (!model.head || model.head->summary.normalised != false || has_recorded_decode(model.source)) return std::nullopt;
  // DeepStream's outputs are for DeepStream.
  if (model.head->summary.family == "best-class") return std::nullopt;
  Names reads = DecodeGraph(model, model.head->reading().decode).reads();
  const Links links(model.source);
  std::erase_if(reads, [&](const std::string& name) {
    const auto& [dtype, shape] = model.shapes.at(name);
    return !links.is_output(name) || dtype != DType::float32 || shape.size() != 3 ||
           (reads.size() > 1 && shape[2] != 4);
  });
  if (std::ranges::count(reads, "boxes") > 0) return "boxes";
  return reads.size() == 1 ? std::optional(reads.front()) : std::nullopt;
}

/// What each column of that output is multiplied by, in a shape that fits it.
Tensor column_factors(const DetectorModel& model, const std::string& output) {
  const Shape& shape = model.shapes.at(output).shape;
  const HeadSummary& head = model.head->summary;
  const bool columns_first = head.family == "yolov8" && head.selection == "none" && shape[2] != 4 &&
                             (model.head->extra ? model.head->extra->axis == 1 : shape[1] - head.classes <= 5);
  std::vector<float> factors(shape[columns_first ? 1 : 2], 1);
  const auto scale_point = [&](std::size_t column) {
    factors[column] = 1.F / model.input.size.width;
    factors[column + 1] = 1.F / model.input.size.height;
  };
  scale_point(0);
  scale_point(2);
  // Key points come last, each as x and y, and perhaps a score.
  const auto [points, numbers] = key_point_shape(model.source);
  const std::int64_t first = std::ssize(factors) - std::int64_t{points} * numbers;
  for (std::int64_t column = first; numbers >= 2 && first > 4 && column < std::ssize(factors); column += numbers)
    scale_point(column);
  return {columns_first ? Shape{std::ssize(factors), 1} : Shape{std::ssize(factors)}, factors};
}

/// The output keeps its name, and gets what the node makes of it.
void pass_output_through(Graph& graph, const std::string& output, const std::function<Node(Builder&)>& make_node) {
  Builder builder(graph);
  const std::string inner = builder.fresh(output + "_inside");
  rename(graph, output, inner);
  Node node = make_node(builder);
  node.inputs.insert(node.inputs.begin(), inner);
  builder.add(node.op, node.inputs, node.attributes, output);
  std::ranges::find(graph.outputs, inner, &Value::name)->name = output;
  builder.finish();
}

bool move_prototypes(Graph& graph, const DetectorModel& model) {
  if (graph.metadata_value("task") != "segment" || model.input.format.channels_last || has_recorded_decode(graph) ||
      graph.outputs.size() != 2 || !model.shapes.at(graph.outputs[1].name).is_feature_map())
    return false;
  const std::string name = graph.outputs[1].name;
  pass_output_through(graph, name,
                      [](Builder&) { return Node{.op = "Transpose", .attributes = {{"perm", Ints{0, 2, 3, 1}}}}; });
  graph.outputs[1].shape.reset();
  return true;
}

}  // namespace

bool suit_to_ultralytics(Graph& graph, Size input, Warnings& warnings) {
  if (!is_ultralytics_export(graph)) return false;
  Attachments::Files& packed = graph.attachments.packed;
  if (std::ranges::count(packed, "metadata.json", &Attachments::Files::value_type::first) == 0)
    packed.insert(packed.begin(), {"metadata.json", metadata_file(graph, input)});
  Warnings said_already;
  const DetectorModel model = make_detector(graph, input, {}, said_already);
  const std::optional<std::string> output = output_in_pixels(model);
  if (!output) return false;
  pass_output_through(graph, *output, [&](Builder& builder) {
    return Node{"Mul", {builder.constant(column_factors(model, *output))}};
  });
  warnings.push_back(
      fmt::format("as in Ultralytics' own TFLite files, the coordinates in '{}' are in 0..1{}", *output,
                  move_prototypes(graph, model) ? ", and the masks' prototypes have their channels last" : ""));
  if (model.head_description.normalised) {
    Description stored = stored_description(graph);
    stored.head.normalised = true;
    const bool is_fed = !stored.preprocess.std.empty();
    store_description(graph, is_fed ? std::optional(known_preprocess(model, {}).choice.preprocess) : std::nullopt,
                      stored.head, stored.classes);
  }
  return true;
}

}  // namespace detquant
