#pragma once

#include <string>
#include <string_view>

namespace detquant {

/// Text that was copied from a web page often has invisible no-break spaces.
inline std::string without_no_break_spaces(std::string_view text) {
  constexpr std::string_view space = "\xC2\xA0";  // U+00A0 in UTF-8.
  std::string kept;
  for (const char letter : text) {
    kept += letter;
    if (kept.ends_with(space)) kept.resize(kept.size() - space.size());
  }
  return kept;
}

}  // namespace detquant
