#pragma once

#include <vector>

#include "core/workers.hpp"
#include "detquant/interval.hpp"
#include "metrics/overlap.hpp"

namespace detquant {

/// The mAP of `second` less that of `first`, in points. The interval comes from seeded redraws of the images, the same
/// ones for both models.
Interval map_difference(const std::vector<GroundTruths>& ground_truths, const std::vector<Detections>& first,
                        const std::vector<Detections>& second, const Workers& workers, Overlap kind = Overlap::boxes);

}  // namespace detquant
