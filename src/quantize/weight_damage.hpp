#pragma once

#include <vector>

#include "quantize/filters.hpp"

namespace detquant {

/// Predicts the damage from rounding a convolution's weights at any step.
class WeightDamage {
 public:
  WeightDamage(const Body& body, const Step& conv, const Encoding& input, const ErrorModel& model,
               const CodeLimits& limits, const Methods& methods);

  /// The step at which none of a filter's weights is clipped.
  float covering_step(std::size_t filter) const { return covering_steps_[filter]; }
  double of_filter(std::size_t filter, double step) const;
  /// At the steps that the limits give.
  double total(const Encoding& output) const;

  const Filters filters;

 private:
  const ErrorModel::value_type& outputs_;
  CodeLimits limits_;
  double share_left_;
  std::vector<double> code_variances_;   ///< For each input channel.
  std::vector<double> group_variances_;  ///< Their sums over a filter.
  std::vector<float> covering_steps_;
};

}  // namespace detquant
