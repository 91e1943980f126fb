#pragma once

#include <cstddef>
#include <string_view>

namespace detquant {

struct JsonExtent {
  std::size_t depth = 0;
  std::size_t keys = 0;  ///< The most that any one object has.
};

/// Measures text that may not be valid, without building it. Stops once it is nested past the limit.
JsonExtent extent_of_json(std::string_view text);

}  // namespace detquant
