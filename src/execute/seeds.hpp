#pragma once

#include <set>

#include "core/random.hpp"
#include "core/tensor.hpp"

namespace detquant {

// A seed is a gradient with random signs. Carried back to a tensor and squared, it estimates how much a small error in
// each of that tensor's elements disturbs the result.

struct DetectionSeeds {
  Tensor boxes;
  Tensor scores;
  double weight = 0;      ///< Dividing squared gradients by the total of these gives damage per detection.
  std::set<int> classes;  ///< Those with a confident detection.
};

/// Damage is the squared error of a detection's logit, plus that of its sides as a share of the box's size.
DetectionSeeds seed_detections(const Tensor& boxes, const Tensor& scores, Random& random);

/// For a model with no known head: damage is the squared error as a share of the tensor's power. Its weight is 1.
Tensor seed_tensor(const Tensor& values, Random& random);

}  // namespace detquant
