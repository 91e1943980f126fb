#pragma once

#include <vector>

#include "export/attach.hpp"

namespace detquant {

void check_tensorrt_nms(const DetectorModel& detector, Nms format, const DetectionOptions& options);

/// From standard operators with fixed shapes. The batch format is the plugin's, and the flat one is padded.
std::vector<NewOutput> add_fixed_shape_nms(const NmsRequest& request);

/// The same, but the batch format comes from the EfficientNMS plugin.
std::vector<NewOutput> add_plugin_nms(const NmsRequest& request);

}  // namespace detquant
