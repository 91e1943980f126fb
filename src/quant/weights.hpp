#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "core/matrix.hpp"
#include "quant/activation_params.hpp"
#include "quant/linear_view.hpp"
#include "quant/rules.hpp"

namespace detquant {

/// A linear layer as a function of its quantized input: output = weights . (q - zero point) + bias.
struct FloatWeights {
  Matrix<float> weights;
  std::vector<float> bias;
};

FloatWeights weights_for(const LinearView& layer, const ActivationParams& input);

/// The same with whole weights: output = scales[filter] * (values . (q - zero point)) + bias.
struct QWeights {
  Matrix<std::int16_t> values;
  std::vector<float> scales;
  std::vector<float> bias;
  QType type;               ///< If it is unsigned, the values are stored with a zero point.
  bool per_tensor = false;  ///< Each scale is the same multiple of its output channel's.
};

/// It saturates one bit short of 32, which leaves room for the sum that it is added to.
inline std::int32_t quantized_bias(double bias, double scale) {
  return static_cast<std::int32_t>(std::lround(std::clamp(bias / scale, -0x1p30, 0x1p30)));
}

/// The least ratio of a filter's scale to its output's. Under it, a runtime's fixed-point multiplier would vanish.
constexpr float least_multiplier = 0x1p-20F;

/// Keeps a filter's quantized weights within what the target's kernels can add up.
class WeightLimits {
 public:
  /// `shared_multiplier` is for one weight scale a layer: each filter's scale over its output's. Else it is 0.
  /// The layer runs on inputs whose scale is `refinement` times finer than that of the weights given here.
  WeightLimits(const ConvGeometry& geometry, QType type, PairRule pairs, float shared_multiplier = 0,
               float refinement = 1);

  /// The smallest scale at which a bias fits 32 bits, with two of them to spare for the sum that it is added to.
  float least_scale_for_bias(float bias) const { return std::abs(bias) * refinement_ * 0x1p-29F; }

  /// The smallest scale at which one weight keeps the limits.
  float least_scale(std::span<const float> weights, std::size_t index) const;
  /// The smallest at which they all do.
  float covering_scale(std::span<const float> weights) const;
  /// The one that a filter gets.
  float scale_for(std::span<const float> weights, float bias, float output_scale) const;

  /// Sets one value to the allowed one nearest `wanted`. Those not set yet must be 0.
  std::int16_t set(std::span<std::int16_t> values, std::size_t index, float wanted) const;
  bool allows(const Matrix<std::int16_t>& values) const;

  /// Zeros, for a layer with these limits.
  QWeights blank() const;

 private:
  template <typename Weight>
  Weight partner(std::span<const Weight> weights, std::size_t index) const;

  ConvGeometry geometry_;
  QType type_;
  int weight_limit_;
  int pair_limit_;
  std::size_t run_;  ///< Pairs start afresh after so many weights.
  bool may_saturate_;
  float shared_multiplier_;
  float refinement_;
};

QWeights round_to_nearest(const FloatWeights& layer, const ActivationParams& output, const WeightLimits& limits);

}  // namespace detquant
