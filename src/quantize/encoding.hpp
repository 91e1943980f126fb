#pragma once

#include <cstdint>
#include <vector>

#include "quantize/ranges.hpp"

namespace detquant {

/// What a wire's codes mean: (code - zeros[c]) * steps[c] in channel c.
struct Encoding {
  std::vector<float> steps;
  std::vector<std::uint8_t> zeros;
  /// What the integer operators are told. They see each channel times a factor of its own.
  float scale = 0;
  std::uint8_t zero = 0;

  /// The scale and the zero point are true for every channel.
  bool is_uniform() const;
};

/// For each wire. One that holds floats has no steps.
using Encodings = std::vector<Encoding>;

Encodings encode(const Body& body, const Wiring& wiring, const Ties& ties, const Ranges& ranges,
                 const ErrorModel& model);

}  // namespace detquant
