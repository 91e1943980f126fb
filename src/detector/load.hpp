#pragma once

#include "detector/detector.hpp"

namespace detquant {

/// Reads the model, makes a detector of it, and settles what runs it.
Detector load_detector(const ModelSource& model, std::optional<Size> size, const DescriptionOptions& description,
                       const RunOptions& run, Warnings& warnings);

}  // namespace detquant
