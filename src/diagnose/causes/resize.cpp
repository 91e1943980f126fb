#include <fmt/format.h>

#include "diagnose/layers/suspect.hpp"

namespace detquant {

std::optional<Explanation> explain_resize(const Suspect& suspect) {
  const Node* source = suspect.source_node({"Resize"});
  const Node* converted = suspect.converted_node({"Resize"});
  if (!source || !converted) return std::nullopt;
  struct Setting {
    const char* key;
    const char* usual;
    const char* cause;
  };
  for (const auto& [key, usual, cause] : {Setting{"mode", "nearest", "resize_mode"},
                                          Setting{"coordinate_transformation_mode", "half_pixel", "resize_coordinates"},
                                          Setting{"nearest_mode", "round_prefer_floor", "resize_coordinates"}}) {
    const std::string wanted = source->text(key, usual);
    if (converted->text(key, usual) == wanted) continue;
    return Explanation{cause,
                       fmt::format("the Resize has {} '{}' where the source has '{}', so it reads other pixels", key,
                                   converted->text(key, usual), wanted),
                       fmt::format("Set its {} to '{}'", key, wanted)};
  }
  return std::nullopt;
}

}  // namespace detquant
