#pragma once

#include <vector>

#include "calibrate/sampled_outputs.hpp"
#include "core/matrix.hpp"
#include "core/workers.hpp"
#include "graph/operators.hpp"
#include "quant/linear_view.hpp"

namespace detquant {

/// Sums over the sampled places of one group of a layer, where x is a patch of quantized inputs less their zero
/// point, laid out like a filter, and y is the float model's outputs.
struct Moments {
  double count = 0;
  std::vector<double> mean_x;
  std::vector<double> mean_y;
  Matrix<double> sums;  ///< A row for each x, one of ones, then a row for each y.
  std::vector<double> y_units;

  /// Sums of products about the means.
  double xx(std::size_t one, std::size_t other) const {
    return sums[std::max(one, other)][std::min(one, other)] - count * mean_x[one] * mean_x[other];
  }
  double yx(std::size_t filter, std::size_t index) const {
    return y_units[filter] * sums[mean_x.size() + 1 + filter][index] - count * mean_y[filter] * mean_x[index];
  }
};

/// What a quantized layer reads at the sampled places, beside what the float one gave there.
class Patches {
 public:
  Patches(const LinearView& layer, const Shape& output_shape, const std::vector<CachedTensor>& quantized,
          int zero_point, const std::vector<SampledOutputs>& outputs, const Workers& workers);

  Moments moments(std::size_t group, const Workers& workers) const;

 private:
  void gather_inputs(const Tensor& quantized, int zero_point, const Shape& output_shape,
                     const std::vector<std::int32_t>& places, std::size_t first);
  void gather_outputs(const std::vector<SampledOutputs>& outputs, const Workers& workers);

  const LinearView& layer_;
  const ConvGeometry& geometry_;
  std::vector<std::size_t> firsts_;  ///< Each sample's first column, and then their number.
  Matrix<std::int16_t> inputs_;      ///< A row for each group, tap and channel, and a last row of ones.
  Matrix<std::int16_t> outputs_;     ///< A row for each filter, in whole units.
  std::vector<double> units_;
};

}  // namespace detquant
