#pragma once

#include <vector>

#include "detector/detector.hpp"

namespace detquant {

/// What the detections do not show: outputs that the decode does not read, and columns after the scores.
/// The detector must have a head.
std::vector<ExtraColumns> beyond_detections(const DetectorModel& detector);

}  // namespace detquant
