#pragma once

#include <string>
#include <vector>

#include "quantize/encoding.hpp"
#include "quantize/filters.hpp"
#include "quantize/wiring.hpp"

namespace detquant {

/// Where an integer convolution keeps what the fit reads and changes.
struct ConvTensors {
  StepId step = 0;
  std::string input_codes;
  std::string weights;
  std::string weight_scales;
  std::string bias;
  std::string bias_scales;
};

struct QuantizedGraph {
  Graph graph;
  std::vector<ConvTensors> convolutions;  ///< In the order in which they run.
};

/// The graph in QuantizeLinear and DequantizeLinear form, with each weight rounded to the nearest.
QuantizedGraph emit(const Body& body, const Wiring& wiring, const Encodings& encodings, int pair_limit);

/// Writes a convolution's constants, with both wires' factors and the output's zero points folded in.
void store_filters(Graph& graph, const ConvTensors& names, const ConvGeometry& geometry, const RoundedFilters& filters,
                   const Encoding& input, const Encoding& output);

}  // namespace detquant
