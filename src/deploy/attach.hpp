#pragma once

#include "detector/detector.hpp"
#include "detquant/options.hpp"

namespace detquant {

/// The detector's source, or a graph made from it, with the outputs of this format in place of its own.
Graph attach_outputs(const Detector& detector, const Graph& graph, Nms format, const DetectionOptions& options,
                     Warnings& warnings);

/// Makes the image input take uint8 pixels. Returns the preprocessing that is then left to the user.
Preprocess attach_scaling(Graph& graph, const ImageInput& input, const Preprocess& preprocess);

}  // namespace detquant
