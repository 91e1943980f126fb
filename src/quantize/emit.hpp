#pragma once

#include <vector>

#include "quantize/qdq_writer.hpp"
#include "quantize/wiring.hpp"

namespace detquant {

// Each gives the graph in QuantizeLinear and DequantizeLinear form, with each weight rounded to the nearest.

/// In the style of raw codes.
QuantizedGraph emit_raw_codes(const Body& body, const Wiring& wiring, const Encodings& encodings,
                              const std::vector<CodeLimits>& limits);

/// In the coded or the fused style. Each Q has one DQ, with the same scale.
QuantizedGraph emit_plain(const Body& body, const Wiring& wiring, const Encodings& encodings,
                          const std::vector<CodeLimits>& limits, const TargetRules& target);

}  // namespace detquant
