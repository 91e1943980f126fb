

#include <nlohmann/json.hpp>
#include <sstream>

#include "core/yaml.hpp"
#include "formats/tflite/reader.hpp"
#include "formats/zip.hpp"

namespace detquant::tflite {
namespace {

constexpr std::size_t largest_packed_file = 1 << 22;

bool is_text(const std::string& bytes) {
  using Json = nlohmann::json;
  const auto with_bad_bytes = [&](Json::error_handler_t handler) { return Json(bytes).dump(-1, ' ', false, handler); };
  return bytes.find('\0') == std::string::npos &&
         with_bad_bytes(Json::error_handler_t::ignore) == with_bad_bytes(Json::error_handler_t::replace);
}

/// The small text files of a zip archive at the end of the bytes, by name.
std::map<std::string, std::string> packed_files(std::string_view bytes, const std::string& label) try {
  std::map<std::string, std::string> files;
  std::size_t total = 0;
  for (const ZipEntry& entry : ends_in_zip(bytes) ? zip_entries(bytes, label) : std::vector<ZipEntry>{}) {
    total += entry.packed.size() + entry.size;
    if (total > largest_packed_file) break;
    if (const std::string text = entry.unpacked(label); is_text(text)) files[std::string(entry.name)] = text;
  }
  return files;
} catch (const Error&) {
  return {};  // Weights can look like the end of an archive.
}

/// Ultralytics packs what its ONNX files hold as metadata, as JSON or as a Python literal.
void read_ultralytics_keys(const std::string& text, Graph& graph) {
  try {
    const YAML::Node keys = parse_yaml(text, graph.label);
    if (!keys.IsMap() || keys.size() > limits::tflite_metadata_entries) return;
    for (const auto& entry : keys)
      graph.set_metadata(entry.first.as<std::string>(),
                         entry.second.IsScalar() ? entry.second.Scalar() : YAML::Dump(entry.second));
  } catch (const std::runtime_error&) {
    return;  // The model is no worse for it.
  }
}

void read_labels(const std::string& text, Graph& graph) {
  Names names;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) names.push_back(line.substr(0, line.find('\r')));
  if (!graph.metadata_value("names")) graph.set_metadata("names", nlohmann::json(names).dump());
}

}  // namespace

void read_metadata(const Model& model, const std::string& bytes, Graph& graph) {
  for (const auto& [key, value] : model.metadata) {
    const bool is_about_file = key == "min_runtime_version" || key == "reduced_precision_support";
    if (!is_about_file && is_text(key) && is_text(value)) graph.set_metadata(key, value);
  }
  for (const auto& [name, text] : packed_files(bytes, graph.label)) {
    if (name == "temp_meta.txt" || name == "metadata.json") read_ultralytics_keys(text, graph);
    if (name.find("label") != std::string::npos) read_labels(text, graph);
  }
}

}  // namespace detquant::tflite
