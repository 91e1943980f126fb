#pragma once

#include <cmath>

#include "diagnose/layers/suspect.hpp"

namespace detquant {

// Mistakes that show both in a graph and in the boxes alone.

inline float sigmoid(float value) { return 1 / (1 + std::exp(-value)); }

inline Explanation double_sigmoid() {
  return {"double_sigmoid",
          "a second Sigmoid is applied to values that have had one, which confines them to 0.5..0.73. The order of the "
          "scores may survive, and mAP with it, but no threshold works",
          "Remove the second Sigmoid. A Darknet head with new_coords=1 has its own, so a plugin or host code must not "
          "add one"};
}

inline Explanation softmax_for_sigmoid() {
  return {"softmax_classes",
          "class scores come from a Softmax where the source has a Sigmoid, so they always add up to 1",
          "Apply a Sigmoid to each class on its own"};
}

}  // namespace detquant
