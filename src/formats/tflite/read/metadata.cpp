#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "core/yaml.hpp"
#include "formats/tflite/read/reader.hpp"
#include "formats/zip.hpp"

namespace detquant::tflite {
namespace {

/// For all packed files together. Labels and settings are far smaller, and each Graph carries a copy.
constexpr std::size_t largest_packed_file = 1 << 22;

bool is_text(const std::string& bytes) {
  using Json = nlohmann::json;
  const auto with_bad_bytes = [&](Json::error_handler_t handler) { return Json(bytes).dump(-1, ' ', false, handler); };
  return bytes.find('\0') == std::string::npos &&
         with_bad_bytes(Json::error_handler_t::ignore) == with_bad_bytes(Json::error_handler_t::replace);
}

/// The files of a zip archive at the end of the bytes, as far as they are small.
Attachments::Files packed_files(std::string_view bytes, const std::string& label) try {
  Attachments::Files files;
  std::size_t total = 0;
  for (const ZipEntry& entry : ends_in_zip(bytes) ? zip_entries(bytes, label) : std::vector<ZipEntry>{}) {
    total += entry.packed.size() + entry.size;
    if (total > largest_packed_file) break;
    files.emplace_back(entry.name, entry.unpacked(label));
  }
  return files;
} catch (const Error&) {
  return {};  // Weights can look like the end of an archive.
}

/// As Python would print it, since that is how Ultralytics reads an ONNX file's metadata.
std::string python_literal(const YAML::Node& node) {
  Names items;
  for (const auto& item : node)
    items.push_back(node.IsMap() ? python_literal(item.first) + ": " + python_literal(item.second)
                                 : python_literal(item));
  if (node.IsMap()) return fmt::format("{{{}}}", fmt::join(items, ", "));
  if (node.IsSequence()) return fmt::format("[{}]", fmt::join(items, ", "));
  if (node.IsNull()) return "None";
  const std::string& text = node.Scalar();
  if (node.Tag() == "!") return fmt::format("{:?}", text);
  return text == "true" ? "True" : text == "false" ? "False" : text;
}

/// Ultralytics packs what its ONNX files hold as metadata, as JSON or as a Python literal.
void read_ultralytics_keys(const std::string& text, Graph& graph) {
  try {
    const YAML::Node keys = parse_yaml(text, graph.label);
    if (!keys.IsMap() || keys.size() > limits::tflite_metadata_entries) return;
    for (const auto& entry : keys)
      graph.set_metadata(entry.first.as<std::string>(),
                         entry.second.Tag() == "!" ? entry.second.Scalar() : python_literal(entry.second));
  } catch (const std::runtime_error&) {
    return;  // The model works without these keys.
  }
}

void read_labels(const std::string& text, Graph& graph) {
  Names names;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) names.push_back(line.substr(0, line.find('\r')));
  if (!graph.metadata_value("names")) graph.set_metadata("names", nlohmann::json(names).dump());
}

}  // namespace

std::string describe_edges(const Model& model) {
  std::string text;
  for (const std::vector<int>* side : {&model.inputs, &model.outputs}) {
    for (const int index : *side)
      text += fmt::format("{}{} ", name_of(model.arrays[index].dtype), model.arrays[index].shape);
  }
  return text;
}

void read_metadata(const Model& model, const std::string& bytes, Graph& graph) {
  graph.attachments = {.packed = packed_files(bytes, graph.label), .edges = describe_edges(model)};
  for (const auto& [key, value] : model.metadata) {
    const bool is_about_file =
        key == "min_runtime_version" || key == "reduced_precision_support" || key == "CONVERSION_METADATA";
    if (is_about_file || !is_text(key)) continue;
    if (is_text(value)) graph.set_metadata(key, value);
    if (!is_text(value)) graph.attachments.binary_metadata.emplace_back(key, value);
  }
  for (const auto& [name, text] : graph.attachments.packed) {
    if (!is_text(text)) continue;
    if (name == "temp_meta.txt" || name == "metadata.json") read_ultralytics_keys(text, graph);
    if (name.find("label") != std::string::npos) read_labels(text, graph);
  }
}

}  // namespace detquant::tflite
