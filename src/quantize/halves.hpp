#pragma once

#include "detquant/halves.hpp"
#include "quantize/quantizer.hpp"

namespace detquant {

/// Fails on an option that only INT8 has a use for.
void check_half_options(const QuantizeOptions& options);

/// The detector in FP16, but for the nodes that would overflow or blur, and those that `keep_float` names.
Candidate to_half_precision(const Detector& detector, const Samples& samples, const Names& keep_float,
                            const Workers& workers, HalfSummary& summary);

}  // namespace detquant
