#include "targets/tensorrt/trtexec.hpp"

#include <fmt/ranges.h>

#include <bit>
#include <cmath>

#include "core/shell.hpp"
#include "formats/model_file.hpp"
#include "formats/onnx/onnx.hpp"
#include "fp16/patterns.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

/// It names the calibrator that trtexec uses, since TensorRT ignores the cache of any other.
constexpr const char* cache_header = "TRT-8601-EntropyCalibration2\n";

/// Such as "int8:chw,fp32:chw". Empty unless one is int8: only that has to be asked for.
std::string formats_of(const std::vector<Value>& values) {
  if (std::ranges::count(values, DType::int8, &Value::dtype) == 0) return {};
  const std::map<DType, std::string> short_names{{DType::float32, "fp32"}, {DType::float16, "fp16"}};
  Names formats;
  for (const Value& value : values)
    formats.push_back(
        (short_names.contains(value.dtype) ? short_names.at(value.dtype) : std::string(name_of(value.dtype))) + ":chw");
  return fmt::to_string(fmt::join(formats, ","));
}

std::string open_shapes(const Graph& graph, const Tensors& inputs) {
  Names shapes;
  for (const Value& value : graph.inputs) {
    // trtexec splits at the colon, unless the name is in single quotes.
    const std::string name = value.name.find(':') == std::string::npos ? value.name : "'" + value.name + "'";
    if (!value.is_static()) shapes.push_back(fmt::format("{}:{}", name, fmt::join(inputs.at(value.name).shape(), "x")));
  }
  return fmt::to_string(fmt::join(shapes, ","));
}

/// The nodes that must be told to stay in FP32 once FP16 is allowed, each as NAME:`type`.
Names fp32_layers(const Graph& graph, std::string_view type) {
  const std::map<std::string, DType> types = infer_types(graph);
  const std::set<const Node*> integer = integer_nodes(graph);
  Names layers;
  for (const Node& node : graph.nodes) {
    const bool makes_floats = types.contains(node.output()) && types.at(node.output()) == DType::float32;
    if ((makes_floats || node.domain == "TRT") && !integer.contains(&node) && !node.is_any({"Cast", "Identity"}))
      layers.push_back(fmt::format("{}:{}", node.name, type));
  }
  return layers;
}

struct BuildPaths {
  explicit BuildPaths(const std::filesystem::path& path) : model(path.empty() ? "model.onnx" : path), engine(model) {
    if (!names_engine(engine.replace_extension())) engine += ".engine";
  }

  std::filesystem::path model;
  std::filesystem::path engine;
};

/// The trtexec of version 8.2 cannot keep a layer in FP32 beside FP16 ones. Polygraphy can.
std::string polygraphy_command(const ModelFile& model) {
  const BuildPaths paths(model.path);
  // With a leading dash, a path would be taken for a flag.
  const auto path_word = [](const std::filesystem::path& path) {
    return shell_word((path.string().starts_with('-') ? "." / path : path).string());
  };
  std::string command = fmt::format("polygraphy convert {} --convert-to trt -o {} --fp16", path_word(paths.model),
                                    path_word(paths.engine));
  if (std::ranges::any_of(model.graph.nodes, is_qdq)) command += " --int8";
  for (const Value& input : model.graph.inputs) {
    if (input.is_static()) continue;
    command += " --input-shapes " +
               shell_word(fmt::format("{}:[{}]", input.name, fmt::join(model.sample.at(input.name).shape(), ",")));
  }
  command += " --precision-constraints obey --layer-precisions";
  for (const std::string& layer : fp32_layers(model.graph, "float32")) command += " " + shell_word(layer);
  return command;
}

}  // namespace

std::string calibration_cache(const Graph& float_source, const std::map<std::string, float>& ranges) {
  std::string text = cache_header;
  for (const std::string& name : float_source.tensor_names()) {
    const float scale = ranges.contains(name) ? ranges.at(name) / 127 : 0;
    // A name with a line break cannot be written. A tensor without a scale stays in float.
    if (scale > 0 && std::isfinite(scale) && name.find_first_of("\r\n") == std::string::npos)
      text += fmt::format("{}: {:08x}\n", name, std::bit_cast<std::uint32_t>(scale));
  }
  return text;
}

std::string build_command(const ModelFile& model, TensorRtVersion version, const std::filesystem::path& cache) {
  const Graph& graph = model.graph;
  // A strongly typed network runs as the file says, but cannot be calibrated.
  const bool is_strongly_typed = version >= TensorRtVersion::v10 && cache.empty();
  const bool allows_fp16 = !is_strongly_typed && has_fp16(graph);
  const Names kept = allows_fp16 ? fp32_layers(graph, "fp32") : Names{};
  if (!kept.empty() && version == TensorRtVersion::v8_2) return polygraphy_command(model);

  std::string command = "trtexec";
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) command += fmt::format(" --{}={}", flag, shell_word(value));
  };
  const BuildPaths paths(model.path);
  add("onnx", paths.model.string());
  add("saveEngine", paths.engine.string());
  if (is_strongly_typed && version == TensorRtVersion::v10) command += " --stronglyTyped";
  if (!is_strongly_typed && (!cache.empty() || std::ranges::any_of(graph.nodes, is_qdq))) command += " --int8";
  if (allows_fp16) command += " --fp16";
  add("calib", cache.string());
  add("shapes", open_shapes(graph, model.sample));
  if (version < TensorRtVersion::v11) {
    add("inputIOFormats", formats_of(graph.inputs));
    add("outputIOFormats", formats_of(graph.outputs));
  }
  if (!kept.empty()) command += " --precisionConstraints=obey";
  add("layerPrecisions", fmt::to_string(fmt::join(kept, ",")));
  return command;
}

}  // namespace detquant
