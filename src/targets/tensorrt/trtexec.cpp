#include "targets/tensorrt/trtexec.hpp"

#include <fmt/ranges.h>

#include <bit>
#include <cmath>

#include "core/shell.hpp"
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

std::string trtexec_command(const Graph& graph, const Tensors& inputs, const std::filesystem::path& model,
                            const std::filesystem::path& cache) {
  std::string command = "trtexec";
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) command += fmt::format(" --{}={}", flag, shell_word(value));
  };
  std::filesystem::path path = model.empty() ? "model.onnx" : model;
  add("onnx", path.string());
  add("saveEngine", path.replace_extension(".engine").string());
  if (!cache.empty() || std::ranges::any_of(graph.nodes, is_qdq)) command += " --int8";
  command += " --fp16";
  add("calib", cache.string());
  add("shapes", open_shapes(graph, inputs));
  add("inputIOFormats", formats_of(graph.inputs));
  add("outputIOFormats", formats_of(graph.outputs));
  return command;
}

}  // namespace detquant
