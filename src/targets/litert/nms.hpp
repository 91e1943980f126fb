#pragma once

#include <vector>

#include "export/attach.hpp"

namespace detquant {

void check_fixed_nms(const Detector& detector, Nms format);

/// The batch format for one image, with fixed shapes throughout.
std::vector<NewOutput> add_fixed_nms(Graph& graph, Decoder& decoder, const Decoded& decoded, const Detector& detector,
                                     const DetectionOptions& options);

}  // namespace detquant
