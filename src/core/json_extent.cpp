#include "core/json_extent.hpp"

#include <algorithm>
#include <vector>

#include "core/limits.hpp"

namespace detquant {

JsonExtent extent_of_json(std::string_view text) {
  JsonExtent extent;
  std::vector<std::size_t> keys_by_level;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size() && extent.depth <= limits::nesting; ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') in_string = !in_string;
    if (in_string) continue;
    if (letter == '[' || letter == '{') keys_by_level.push_back(0);
    if (keys_by_level.empty()) continue;
    extent.depth = std::max(extent.depth, keys_by_level.size());
    if (letter == ':') extent.keys = std::max(extent.keys, ++keys_by_level.back());
    if (letter == ']' || letter == '}') keys_by_level.pop_back();
  }
  return extent;
}

}  // namespace detquant
