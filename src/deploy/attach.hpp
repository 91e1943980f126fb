#pragma once

#include "detector/detector.hpp"
#include "detquant/options.hpp"

namespace detquant {

/// A decode's grid holds for one size, and the other inputs' values for one batch. Returns the batch's dimension.
Dimension fix_inputs(Graph& graph, const ImageInput& input);

/// Fails now, before any long work, if `attach_outputs` would refuse.
void check_attachable(const Detector& detector, Nms format, const DetectionOptions& options, Target target);

/// The detector's source, or a graph made from it, with the outputs of this format in place of its own.
/// For TensorRT, the batch format comes from its plugin. What ONNX Runtime can run of the result has been run once.
Graph attach_outputs(const Detector& detector, const Graph& graph, Nms format, const DetectionOptions& options,
                     Warnings& warnings, Target target = Target::ort);

/// Makes the image input take uint8 pixels. Returns the preprocessing that is then left to the user.
Preprocess attach_scaling(Graph& graph, const ImageInput& input, const Preprocess& preprocess, Target target);

}  // namespace detquant
