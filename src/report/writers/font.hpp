#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace detquant {

/// A line of text, as how much of each pixel its letters cover.
struct Lettering {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> coverage;  ///< Row by row.
};

/// Whether our own font or one of the system's has each letter of this UTF-8 text.
bool can_spell(const std::string& text);

/// Letters are not joined. `size` is the font's, in pixels. Several threads may call it.
Lettering spell(const std::string& text, int size);

}  // namespace detquant
