#pragma once

#include "quantize/quantizer.hpp"

namespace detquant {

/// For a model that is quantized already: keeps its scales and weights, leaves its decode in float, and adds the
/// scales that the target needs to fuse its layers, from the samples.
Candidate requantize(const Detector& detector, const Samples& samples, const TargetRules& target,
                     const QuantizeOptions& options, const Workers& workers);

}  // namespace detquant
