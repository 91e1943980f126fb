#pragma once

#include <functional>
#include <span>

#include "core/tensor.hpp"

namespace detquant {

/// Stands for an infinite or NaN error. It is far above any real one, but can still be summed and sorted.
constexpr double endless_error = 1e3;

/// The RMS difference over the standard deviation of `wanted`. Unlike a mean of ratios, it is stable near 0.
/// With a `step`, only every so many elements are looked at.
double relative_error(std::span<const float> got, std::span<const float> wanted, std::size_t step = 1);

/// A step that visits about `count` of `size` elements, and no column or row more than another.
std::size_t sampling_step(std::size_t size, std::size_t count);

/// How far a model's results are from a reference's, summed over images.
class Change {
 public:
  /// From 0 to 1, for a row of each side, in what they have beyond boxes and scores.
  using Likeness = std::function<double(std::size_t row, std::size_t other_row)>;

  /// The best candidates of either side, from boxes[B,N,4] and scores[B,N,C].
  void add_candidates(const Tensor& boxes, const Tensor& scores, const Tensor& other_boxes, const Tensor& other_scores,
                      const Likeness& likeness = {});
  void add_tensor(const Tensor& reference, const Tensor& other);
  void add(const Change& more);

  /// The relative error of the scores and of the boxes' sides together, at most 1.
  double value() const;

 private:
  double error_ = 0;
  double size_ = 0;
};

}  // namespace detquant
