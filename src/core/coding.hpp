#pragma once

namespace detquant {

/// An 8-bit code stands for (code - zero) * scale.
struct Coding {
  float scale = 1;
  int zero = 0;

  bool operator==(const Coding&) const = default;
};

}  // namespace detquant
