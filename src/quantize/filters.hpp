#pragma once

#include <span>
#include <vector>

#include "graph/operators.hpp"
#include "quantize/body.hpp"
#include "quantize/encoding.hpp"
#include "quantize/kernels/matrix.hpp"

namespace detquant {

/// A convolution as a function of its input's codes: output = weights . (codes - zero) + bias.
/// A filter is laid out as the runtime multiplies it: rows, columns, then channels.
struct Filters {
  ConvGeometry geometry;
  Matrix<float> weights;
  std::vector<float> bias;
};

Filters filters_on_codes(const Body& body, const Step& conv, const Encoding& input);

/// The same with whole weights: output = steps[filter] * (codes . (input codes - zero)) + bias.
struct RoundedFilters {
  Matrix<std::int8_t> codes;
  std::vector<float> steps;
  std::vector<float> bias;
};

/// Keeps a filter's codes within what the target's kernels can add up.
class CodeLimits {
 public:
  CodeLimits(const ConvGeometry& geometry, int pair_limit);

  /// The smallest step at which the weights keep the limits, and the bias fits 32 bits.
  float step_for(std::span<const float> weights, float bias, float output_step) const;
  /// Sets one code to the allowed value nearest `wanted`. Those not set yet must be 0.
  std::int8_t set(std::span<std::int8_t> codes, std::size_t index, float wanted) const;

 private:
  int pair_limit_;
};

RoundedFilters round_to_nearest(const Filters& filters, const Encoding& output, int pair_limit);

}  // namespace detquant
