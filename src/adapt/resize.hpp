#pragma once

#include "detector/load.hpp"

namespace detquant {

/// Gives a model with a fixed input size this one, if there is one and it differs, and then returns true. Its decode is
/// proved against the source's. Fails, and names the cause, if it cannot be resized.
bool resize_if_fixed(Graph& graph, std::optional<Size> size, const DescriptionOptions& description);

/// As `load_detector`, for a model that may have to be resized.
DetectorModel load_resized(const ModelSource& model, std::optional<Size> size, const DescriptionOptions& description,
                           const RunOptions& run, Warnings& warnings);

}  // namespace detquant
