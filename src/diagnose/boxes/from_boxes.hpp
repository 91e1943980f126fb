#pragma once

#include "core/workers.hpp"
#include "detector/detector.hpp"
#include "detquant/compare.hpp"

namespace detquant {

/// Names what a pipeline does wrong from its detections alone, by making each usual mistake with the source's own
/// candidates and seeing which gives the same. `source` and `reported` have an entry for each image.
std::vector<Finding> diagnose_boxes(const DetectorModel& detector, const Preprocess& preprocess, const ImageSet& images,
                                    const std::vector<Detections>& source, const std::vector<Detections>& reported,
                                    const Workers& workers);

}  // namespace detquant
