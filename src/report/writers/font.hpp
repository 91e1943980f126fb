#pragma once

// A bitmap font for printable ASCII.
namespace detquant {

inline constexpr int glyph_width = 6;   ///< With the gap after it.
inline constexpr int glyph_height = 9;  ///< The last two rows lie below the baseline.

constexpr bool has_glyph(char letter) { return letter >= ' ' && letter <= '~'; }

/// For a letter that has a glyph.
bool is_inked(char letter, int x, int y);

}  // namespace detquant
