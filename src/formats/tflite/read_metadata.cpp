#include <zlib.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "core/yaml.hpp"
#include "formats/tflite/reader.hpp"

namespace detquant::tflite {
namespace {

constexpr std::size_t largest_packed_file = 1 << 22;

bool is_text(const std::string& bytes) {
  using Json = nlohmann::json;
  const auto with_bad_bytes = [&](Json::error_handler_t handler) { return Json(bytes).dump(-1, ' ', false, handler); };
  return bytes.find('\0') == std::string::npos &&
         with_bad_bytes(Json::error_handler_t::ignore) == with_bad_bytes(Json::error_handler_t::replace);
}

/// Little-endian. What lies beyond the bytes reads as zeros.
std::size_t zip_number(std::string_view bytes, std::size_t at, std::size_t width) {
  std::size_t value = 0;
  for (std::size_t index = 0; index < width && at + index < bytes.size(); ++index)
    value |= std::size_t{static_cast<unsigned char>(bytes[at + index])} << (8 * index);
  return value;
}

std::string inflated(std::string_view packed, std::size_t size) {
  std::string text(size, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data())),
                  .avail_in = static_cast<uInt>(packed.size()),
                  .next_out = reinterpret_cast<Bytef*>(text.data()),
                  .avail_out = static_cast<uInt>(size)};
  const bool done = inflateInit2(&stream, -MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  return done ? text : "";
}

/// The small text files of a zip archive at the end of the bytes, by name.
std::map<std::string, std::string> packed_files(std::string_view bytes) {
  const std::size_t end = bytes.rfind("PK\5\6");
  if (end == std::string_view::npos || zip_number(bytes, end + 12, 4) > end) return {};
  std::size_t entry = end - zip_number(bytes, end + 12, 4);
  const std::size_t start = entry - zip_number(bytes, end + 16, 4);  // Offsets may count from the archive's own start.
  std::map<std::string, std::string> files;
  const auto part = [&](std::size_t at, std::size_t size) { return bytes.substr(std::min(at, bytes.size()), size); };
  for (std::size_t total = 0; part(entry, 4) == "PK\1\2";) {
    const auto field = [&](std::size_t at, std::size_t width) { return zip_number(bytes, entry + at, width); };
    total += field(20, 4) + field(24, 4);
    if (total > largest_packed_file) break;
    const std::size_t header = start + field(42, 4);
    const std::string_view packed =
        part(header + 30 + zip_number(bytes, header + 26, 2) + zip_number(bytes, header + 28, 2), field(20, 4));
    const std::string text = field(10, 2) == Z_DEFLATED ? inflated(packed, field(24, 4)) : std::string(packed);
    if (is_text(text)) files[std::string(part(entry + 46, field(28, 2)))] = text;
    entry += 46 + field(28, 2) + field(30, 2) + field(32, 2);
  }
  return files;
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
  for (const auto& [name, text] : packed_files(bytes)) {
    if (name == "temp_meta.txt" || name == "metadata.json") read_ultralytics_keys(text, graph);
    if (name.find("label") != std::string::npos) read_labels(text, graph);
  }
}

}  // namespace detquant::tflite
