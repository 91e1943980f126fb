#pragma once

#include <optional>
#include <vector>

#include "quantize/emit.hpp"
#include "transform/normalise.hpp"

namespace detquant {

/// The graph in QuantizeLinear and DequantizeLinear form, with one scale for each coded wire and the learned weights.
QuantizedGraph emit_learned(const Body& body, const Wiring& wiring, const std::vector<std::optional<Coding>>& codings,
                            const LearnedScales& learned, int pair_limit);

}  // namespace detquant
