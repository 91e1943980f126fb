#pragma once

#include <string>
#include <vector>

#include "detquant/quantize.hpp"

namespace detquant {

/// What the quantizer uses beyond plain ranges. Each can be left out, to measure what it is worth.
struct Methods {
  bool augmentation = true;  ///< Calibrate on varied copies of the images too.
  bool weighting = true;     ///< Weigh ranges and samples by their effect on the detections.
  bool equalisation = true;  ///< A scale for each channel, where that costs no time.
  bool gates = true;         ///< A scale for each channel through Swish and hard-swish, where that is worth its time.
  bool floats = true;        ///< Keep layers in float, where that is worth its time.
  bool refit = true;         ///< Refit the weights to the float outputs.
  bool feedback = true;      ///< Pass each weight's rounding error on to the others.

  bool fits() const { return refit || feedback; }
};

Methods methods_for(Effort effort, const std::vector<std::string>& without);

}  // namespace detquant
