#pragma once

#include "core/workers.hpp"
#include "detector/detector.hpp"

namespace detquant {

/// Warns if a Darknet head scores clearly better with other anchor masks. `found` is what it detects as it is.
void warn_of_better_mask(const DetectorModel& detector, const LabelledImages& data,
                         const std::vector<Detections>& found, const Preprocess& preprocess,
                         const DetectionOptions& options, const Workers& workers, Warnings& warnings);

}  // namespace detquant
