#pragma once

#include <vector>

namespace detquant {

/// Values of one channel, each standing for many, with what an error in it costs.
struct WeightedValues {
  std::vector<float> values;
  std::vector<float> effects;           ///< What the activation that follows makes of each.
  std::vector<float> weights;           ///< The cost of a squared error in the effect.
  std::vector<float> rounding_weights;  ///< The cost of a small squared error in the value.
};

struct RangeEnd {
  float value = 0;
  float effect = 0;
};

/// The cost of clipping the values to a range and rounding them at this scale.
float range_error(const WeightedValues& channel, RangeEnd low, RangeEnd high, float scale);

}  // namespace detquant
