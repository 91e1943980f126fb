#pragma once

#include <vector>

#include "algorithms/context.hpp"

namespace detquant {

/// Predicts the error from rounding a layer's weights at any scale.
class WeightError {
 public:
  WeightError(const QModel& model, OpId layer, const Context& context);

  /// The scale at which none of a filter's weights is clipped.
  float covering_scale(std::size_t filter) const { return covering_scales_[filter]; }
  double of_filter(std::size_t filter, double scale) const;

  float least_scale_for_bias(std::size_t filter) const { return limits_.least_scale_for_bias(floats.bias[filter]); }

  const FloatWeights floats;

 private:
  ConvGeometry geometry_;
  const TensorSensitivity& outputs_;
  WeightLimits limits_;
  double share_left_;
  std::vector<double> input_variances_;  ///< For each channel, of its quantized values.
  std::vector<double> group_variances_;  ///< Their sums over a filter.
  std::vector<float> covering_scales_;
};

/// The error in the detections that each rounding is predicted to cause. The parts add up.
struct PredictedError {
  std::vector<double> tensors;
  std::vector<double> weights;       ///< For each op.
  std::vector<double> hard_swishes;  ///< For each op that is a Swish, if it were a hard one.

  /// Of the roundings that take place in this placement.
  double total(const Placement& placement) const;
  /// A layer's part of that, from 0 to 1: its weights, its output, and the output of its activation function.
  double share_of(const QModel& model, OpId layer) const;
};

/// For a model whose activations have their parameters.
PredictedError predict_error(const QModel& model, const Context& context);

}  // namespace detquant
