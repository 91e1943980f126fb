#pragma once

#include <vector>

#include "export/attach.hpp"

namespace detquant {

void check_fixed_nms(const DetectorModel& detector, Nms format, const DetectionOptions& options);

/// The batch format for one image, with fixed shapes throughout.
std::vector<NewOutput> add_fixed_nms(const NmsRequest& request);

}  // namespace detquant
