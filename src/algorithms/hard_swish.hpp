#pragma once

#include "calibrate/sensitivity.hpp"

namespace detquant {

/// The predicted error from x * clip(slope * x + 0.5, 0, 1) in place of the Swish that reads this tensor.
double hard_swish_error(const TensorSensitivity& input, float slope);

}  // namespace detquant
