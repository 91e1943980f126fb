#pragma once

#include "detector/detector.hpp"

namespace detquant {

/// What runs this model: the user's choice, else LiteRT for a TFLite file if it is installed, else ONNX Runtime.
Engine engine_for(const ModelSource& model, const RunOptions& run, Warnings& warnings);

/// Reads the model, makes a detector of it, and settles what runs it.
DetectorModel load_detector(const ModelSource& model, std::optional<Size> size, const DescriptionOptions& description,
                            const RunOptions& run, Warnings& warnings);

}  // namespace detquant
