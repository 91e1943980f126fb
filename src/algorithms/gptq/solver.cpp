// GPTQ, with the float outputs as its aim. For each filter, with w0 its trained weights and D a small diagonal that
// pulls towards them:
//   minimise |X w - y|^2 + (w - w0)' D (w - w0)  =  |L' w - t|^2 + a constant,
//   where L L' = X'X + D and L t = X'y + D w0.
// Back substitution gives the best w. Rounding each weight as it comes up gives the whole ones.
#include "algorithms/gptq/solver.hpp"

#include <numeric>

#include "algorithms/gptq/kernels/triangular.hpp"

namespace detquant {
namespace {

/// A share of the inputs' power. It keeps X'X positive definite where channels are idle or alike, and the weights near
/// the trained ones in the directions that the samples do not show. It is twice GPTQ's, since we refit as well as
/// round.
constexpr double damping = 0.02;
/// More of it where there are few places for each weight.
constexpr double scarcity_damping = 0.1;
/// A transformer's rows are few and much alike, and a fit to noisy inputs shrinks the weights, which attention and the
/// norms after it do not forgive. On DETR a free fit did worse than none.
constexpr double product_damping_gain = 20;
/// They share each pass over the triangular factor, which would not fit the cache.
constexpr std::size_t filters_at_once = 8;

class GroupSolver {
 public:
  GroupSolver(Moments moments, double damping_gain, const Workers& workers)
      : moments_(std::move(moments)), size_(moments_.mean_x.size()), order_(size_), pull_(size_), lower_(size_, size_) {
    // The busiest inputs go last, so they are rounded first and the most others are left to make up for them.
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](std::size_t index) { return moments_.xx(index, index); });
    double mean_power = moments_.count;
    for (std::size_t index = 0; index < size_; ++index) mean_power += moments_.xx(index, index) / size_;
    for (std::size_t row = 0; row < size_; ++row) {
      const double power = moments_.xx(order_[row], order_[row]);
      pull_[row] = damping_gain * (damping + scarcity_damping * size_ / moments_.count) * (power + mean_power) / 2;
      for (std::size_t column = 0; column < row; ++column)
        lower_[row][column] = static_cast<float>(moments_.xx(order_[row], order_[column]));
      lower_[row][row] = static_cast<float>(power + pull_[row]);
    }
    cholesky(lower_, workers);
  }

  /// For `count` filters from `first`, which is number `within` of its group.
  void solve(const FloatWeights& filters, std::size_t first, std::size_t within, std::size_t count,
             const ActivationParams& output, const WeightLimits& limits, SolverOptions options,
             QWeights& rounded) const {
    Matrix<float> targets =
        options.refits ? fitted_targets(filters, first, within, count) : trained_targets(filters, first, count);
    Matrix<float> best(count, size_);
    Matrix<float> scratch = targets;
    solve_backward(lower_, scratch,
                   [&](std::size_t row, std::size_t column, float value) { return best[row][order_[column]] = value; });
    for (std::size_t row = 0; row < count; ++row) {
      const float bias = bias_for(within + row, best[row], 1);
      rounded.scales[first + row] = limits.scale_for({best[row], size_}, bias, output.scales[first + row]);
    }
    solve_backward(lower_, targets, [&](std::size_t row, std::size_t column, float value) {
      const float scale = rounded.scales[first + row];
      const float wanted = options.spreads_error ? value : best[row][order_[column]];
      return scale *
             static_cast<float>(limits.set({rounded.values[first + row], size_}, order_[column], wanted / scale));
    });
    for (std::size_t row = 0; row < count; ++row)
      rounded.bias[first + row] = bias_for(within + row, rounded.values[first + row], rounded.scales[first + row]);
  }

 private:
  Matrix<float> fitted_targets(const FloatWeights& filters, std::size_t first, std::size_t within,
                               std::size_t count) const {
    Matrix<float> targets(count, size_);
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t column = 0; column < size_; ++column) {
        targets[row][column] = static_cast<float>(moments_.yx(within + row, order_[column]) +
                                                  pull_[column] * filters.weights[first + row][order_[column]]);
      }
    }
    solve_forward(lower_, targets);
    return targets;
  }

  /// t = L' w0, whose best weights are the trained ones.
  Matrix<float> trained_targets(const FloatWeights& filters, std::size_t first, std::size_t count) const {
    Matrix<float> targets(count, size_);
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t index = 0; index < size_; ++index) {
        for (std::size_t column = 0; column <= index; ++column)
          targets[row][column] += lower_[index][column] * filters.weights[first + row][order_[index]];
      }
    }
    return targets;
  }

  /// The bias that leaves no error on average.
  template <typename Weight>
  float bias_for(std::size_t within, const Weight* weights, float scale) const {
    return static_cast<float>(moments_.mean_y[within] -
                              scale * std::inner_product(weights, weights + size_, moments_.mean_x.begin(), 0.0));
  }

  Moments moments_;
  std::size_t size_;
  std::vector<std::size_t> order_;
  std::vector<double> pull_;
  Matrix<float> lower_;
};

}  // namespace

QWeights solve_layer(const QModel& model, OpId layer, const Patches& patches, SolverOptions options,
                     const Workers& workers) {
  const ConvGeometry& geometry = model.source->ops[layer].linear->geometry;
  const double damping_gain = model.source->ops[layer].linear->has_channels_last ? product_damping_gain : 1;
  const FloatWeights filters = model.float_weights(layer);
  const WeightLimits limits = model.weight_limits(layer);
  QWeights rounded = limits.blank();
  const std::size_t group_filters = geometry.group_filters();
  workers.for_each(geometry.groups, [&](std::size_t group) {
    const GroupSolver solver(patches.moments(group, workers), damping_gain, workers);
    workers.for_each((group_filters + filters_at_once - 1) / filters_at_once, [&](std::size_t task) {
      const std::size_t within = task * filters_at_once;
      solver.solve(filters, group * group_filters + within, within, std::min(filters_at_once, group_filters - within),
                   model.output_of(layer), limits, options, rounded);
    });
  });
  return rounded;
}

}  // namespace detquant
