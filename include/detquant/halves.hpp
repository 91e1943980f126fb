#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace detquant {

/// Nodes of an FP16 model that stay in FP32 for one reason.
struct KeptNodes {
  std::string reason;              ///< "decode", "sizes", "normalisation", "overflow", "underflow", "blur" or "asked".
  std::vector<std::string> nodes;  ///< By the names of their outputs.
};

/// What became of a model in FP16.
struct HalfSummary {
  std::size_t layers = 0;       ///< Convolutions and matrix products with learned weights.
  std::size_t half_layers = 0;  ///< Those of them that run in FP16.
  std::size_t casts = 0;        ///< Between FP16 and FP32.
  std::vector<KeptNodes> kept;
};

}  // namespace detquant
