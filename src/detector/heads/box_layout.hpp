#pragma once

#include <array>
#include <vector>

#include "detector/heads/rows.hpp"

namespace detquant {

/// How four numbers that a model has decoded itself make a box.
struct BoxLayout {
  bool centres = false;  ///< A centre and a size, not two corners.
  bool y_first = false;
  bool normalised = false;

  static std::vector<BoxLayout> all();

  /// Corners in pixels, x first.
  std::array<float, 4> corners(std::array<float, 4> numbers, Size input) const;
  /// The same for a tensor. A turned box gives the upright one that holds it.
  std::string corners(Decoder& decoder, const std::string& numbers, Size input, const std::string& angles = {}) const;
  /// The turned box itself, as `Extra::oriented` has it.
  std::string oriented(Decoder& decoder, const std::string& numbers, Size input, const std::string& angles) const;
};

/// Judged by the first four columns for a blank image, unless the description gives it.
BoxLayout find_layout(const Tail& tail, const Rows& rows, bool surely_centres = false);

/// The summary of a head whose boxes come decoded.
HeadSummary summary_of(std::string family, std::string title, std::int64_t classes, const Tail& tail, const Rows& boxes,
                       BoxLayout layout);

}  // namespace detquant
