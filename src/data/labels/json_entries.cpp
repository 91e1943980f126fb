#include "data/labels/json_entries.hpp"

#include "core/files.hpp"
#include "core/limits.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

using Json = nlohmann::json;

/// Without the library's "[json.exception.type_error.302] ".
std::string_view cause_of(const std::exception& error) {
  const std::string_view message = error.what();
  return message.starts_with("[json") ? message.substr(message.find(' ') + 1) : message;
}

}  // namespace

Json read_json_entries(const std::filesystem::path& path, const EntryVisitor& visit, bool with_masks) {
  using Event = Json::parse_event_t;
  std::string list;
  int entry_depth = 0;  // 0 while no list is open.
  std::size_t index = 0;
  const auto on_event = [&](int depth, Event event, const Json& parsed) {
    const bool opens = event == Event::array_start || event == Event::object_start;
    if (opens && static_cast<std::size_t>(depth) >= limits::nesting) limits::check_nesting(path.string(), depth + 1);
    if (event == Event::key && depth == 1 && entry_depth == 0) list = parsed.get<std::string>();
    if (event == Event::array_start && depth <= 1 && entry_depth == 0)
      std::tie(entry_depth, index) = std::pair(depth + 1, 0);
    if (event == Event::array_end && depth + 1 == entry_depth) entry_depth = 0;
    // Masks are most of a large file.
    if (event == Event::key) return with_masks || parsed.get_ref<const std::string&>() != "segmentation";
    if (opens || entry_depth == 0 || depth != entry_depth) return true;
    try {
      visit(list, parsed);
    } catch (const std::exception& error) {
      fail("{}: {}[{}]: {}", path.string(), list, index, cause_of(error));
    }
    ++index;
    return false;
  };
  try {
    return Json::parse(open_file(path), on_event);
  } catch (const Json::exception& error) {
    fail("{}: expected COCO JSON, a data.yaml, or a folder of YOLO or Pascal VOC files: {}", path.string(),
         cause_of(error));
  }
}

std::optional<double> as_number(const Json& value) {
  if (value.is_string()) return parse_number(value.get<std::string>());
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

double number_of(const Json& value, std::string_view key) {
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  const std::optional<double> number = as_number(value);
  if (!number) fail("\"{}\" must be a number, not a {}", key, value.type_name());
  return *number;
}

std::optional<double> number_in(const Json& entry, const char* key) {
  const auto found = entry.find(key);
  return found == entry.end() || found->is_null() ? std::nullopt : std::optional(number_of(*found, key));
}

}  // namespace detquant
