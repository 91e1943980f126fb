#pragma once

#include "core/workers.hpp"
#include "detector/detector.hpp"
#include "detquant/halves.hpp"
#include "execute/samples.hpp"

namespace detquant {

struct Fp16Model {
  Graph graph;
  HalfSummary summary;
};

/// The detector in FP16, but for the nodes that would overflow or lose precision, and those that `keep_float` names.
Fp16Model convert_to_fp16(const DetectorModel& detector, const Samples& samples, const Names& keep_float,
                          const Workers& workers);

/// The same for what is left in float of a quantized graph. Its Q and DQ nodes stay in FP32, which every runtime reads.
Fp16Model narrow_float_layers(const Graph& quantized, const Samples& samples, const Names& keep_float,
                              const Workers& workers);

}  // namespace detquant
