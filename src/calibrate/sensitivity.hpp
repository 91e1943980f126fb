#pragma once

#include <cmath>
#include <memory>
#include <vector>

#include "calibrate/kernels/range_error.hpp"
#include "calibrate/statistics.hpp"
#include "quant/activation_function.hpp"
#include "quant/range.hpp"

// An error here is the variance that quantization is predicted to add to a detection's logit, with errors of its box
// brought to that scale. The prediction weighs each value's squared error by its squared gradient: a diagonal Fisher
// approximation.
namespace detquant {

/// A score with a lower logit is under any threshold in use.
constexpr float lowest_logit = -10;

/// How errors in one channel reach the detections.
struct ChannelSensitivity {
  WeightedValues points;
  ActivationFunction function;  ///< The one that reads the channel.
  float low = 0;
  float high = 0;
  float mean = 0;
  float variance = 0;
  float to_noise = 0;              ///< The error that noise with a variance of 1 causes.
  bool low_values_matter = false;  ///< Gradients reach its values under `lowest_logit`, so they are no scores.

  /// From rounding and clipping the channel.
  float error(QParams qparams, QType type) const;
  /// From rounding alone.
  double rounding_error(float scale) const { return to_noise * std::pow(scale, 2) / 12; }
  /// The smallest scale that clips nothing that this zero point can reach.
  float covering_scale(int zero_point, QType type) const;
};

/// For each channel. Tensors that only move channels share theirs.
using TensorSensitivity = std::vector<std::shared_ptr<const ChannelSensitivity>>;
using Sensitivities = std::vector<TensorSensitivity>;

/// Without `by_gradients`, all values of a tensor count alike.
Sensitivities estimate_sensitivities(const FusedGraph& source, const Statistics& statistics, bool by_gradients,
                                     const Workers& workers);

}  // namespace detquant
