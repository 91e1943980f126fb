#pragma once

#include <optional>
#include <vector>

#include "detquant/quantize.hpp"
#include "metrics/overlap.hpp"

namespace detquant {

constexpr float least_confident = 0.05F;  ///< Detections under this are mostly noise.

/// mAP in points, with the reference's confident detections as the labels. A model agrees with itself at 100.
/// Confident means a score of 0.25 or, if that gives under two labels an image, as low as `least_confident`.
/// Absent if the reference detects nothing even there.
std::optional<double> agreement(const std::vector<Detections>& reference, const std::vector<Detections>& other,
                                Overlap kind = Overlap::boxes);

/// Pairs the detections that reach `conf`, by class and at IoU 0.5, and counts those left over on each side.
DetectionChanges count_changes(const std::vector<Detections>& reference, const std::vector<Detections>& other,
                               float conf);

}  // namespace detquant
