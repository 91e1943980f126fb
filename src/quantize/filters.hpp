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

constexpr int top_weight = 127;

/// Keeps a filter's codes within what the target's kernels can add up.
class CodeLimits {
 public:
  CodeLimits() = default;
  CodeLimits(const ConvGeometry& geometry, PairRule pairs);

  /// The smallest step at which one weight keeps the limits.
  float least_step(std::span<const float> weights, std::size_t index) const;
  /// The smallest at which they all do, and the bias fits 32 bits; or the layer's shared step, if it has one.
  float step_for(std::span<const float> weights, float bias, float output_step) const;
  /// Sets one code to the allowed value nearest `wanted`. Those not set yet must be 0.
  std::int8_t set(std::span<std::int8_t> codes, std::size_t index, float wanted) const;
  bool allows(const Matrix<std::int8_t>& codes) const;
  /// ONNX Runtime computes such weights exactly only if they are stored as uint8.
  bool may_saturate() const { return may_saturate_; }

  /// With one weight scale for the layer: each filter's step over its output's. Else 0.
  float shared_step = 0;

 private:
  template <typename Weight>
  Weight partner(std::span<const Weight> weights, std::size_t index) const;

  int pair_limit_ = 2 * top_weight;
  std::size_t run_ = 1;  ///< Pairs start afresh after so many weights.
  bool may_saturate_ = false;
};

RoundedFilters round_to_nearest(const Filters& filters, const Encoding& output, const CodeLimits& limits);

}  // namespace detquant
