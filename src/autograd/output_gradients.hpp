#pragma once

#include <array>
#include <set>
#include <vector>

#include "core/random.hpp"
#include "core/tensor.hpp"

namespace detquant {

/// One class of one candidate, and how much its errors matter.
struct WeighedCandidate {
  std::size_t place = 0;  ///< Among the scores.
  double weight = 0;
  std::array<float, 2> side_gains{};  ///< What an error of one pixel in x, and in y, is worth in its logit.
};

/// Those that score best in each image.
std::vector<WeighedCandidate> weigh_candidates(const Tensor& boxes, const Tensor& scores);

// Output gradients with random signs. Carried back to a tensor and squared, they estimate how much a small error in
// each of that tensor's elements disturbs the result.

/// What a pixel's error in a side counts for, beside a logit's, in a box of this size.
float gain_of_side(double size);

struct DetectionGradients {
  Tensor boxes;
  Tensor scores;
  double weight = 0;      ///< Dividing squared gradients by the total of these gives the error per detection.
  std::set<int> classes;  ///< Those with a confident detection.
};

/// The error that they weigh is the squared error of a detection's logit, plus that of its sides as a share of the
/// box's size.
DetectionGradients random_detection_gradients(const Tensor& boxes, const Tensor& scores, Random& random);

/// For a model with no known head they weigh the squared error as a share of the tensor's power. Its weight is 1.
Tensor random_tensor_gradient(const Tensor& values, Random& random);

}  // namespace detquant
