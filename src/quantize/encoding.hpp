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

  Coding coding() const { return {scale, zero}; }
  /// The scale and the zero point are true for every channel.
  bool is_uniform() const;
};

Encoding uniform_encoding(Coding coding, std::size_t channels);

/// For a wire that stays in floats inside a kernel. Only the ratios of its steps to its scale mean anything.
Encoding fused_encoding(std::size_t channels);

/// One scale that holds all of the range.
Coding covering(Range range, bool symmetric);

/// For a wire that ends the body. Only raw codes can have a scale for each channel there.
Encoding encode_output(const Body& body, WireId wire, const ErrorModel& model, const TargetRules& target);

/// For each wire. One that holds floats has no steps.
using Encodings = std::vector<Encoding>;

Encodings encode(const Body& body, const Wiring& wiring, const Ties& ties, const Ranges& ranges,
                 const ErrorModel& model, const TargetRules& target);

}  // namespace detquant
