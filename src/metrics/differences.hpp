#pragma once

#include <vector>

#include "data/box.hpp"
#include "detquant/compare.hpp"

namespace detquant {

/// Both sides should reach well under `conf`, so that a score that only slips across it counts as no change.
Differences find_differences(const std::vector<Detections>& reference, const std::vector<Detections>& other,
                             float conf);

/// How much one image's detections differ, to find the worst images. Confident ones weigh most.
double detection_distance(const Detections& reference, const Detections& other);

}  // namespace detquant
