#pragma once

#include "quantize/design.hpp"
#include "quantize/emit.hpp"

namespace detquant {

/// Walks the samples through the quantized graph on the real runtime, and refits each convolution as they reach it.
void fit(QuantizedGraph& quantized, const Problem& problem, const Design& design, const Observation& observation,
         const Samples& samples, Stash& stash);

}  // namespace detquant
