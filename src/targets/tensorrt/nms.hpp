#pragma once

#include <vector>

#include "export/attach.hpp"

namespace detquant {

/// Adds TensorRT's plugin, with the outputs of SuperGradients' batch format for it.
std::vector<NewOutput> add_efficient_nms(Graph& graph, Decoder& decoder, const Decoded& decoded,
                                         const Detector& detector, const DetectionOptions& options);

}  // namespace detquant
