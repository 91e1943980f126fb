#pragma once

#include "core/workers.hpp"
#include "detector/detector.hpp"

namespace detquant {

/// Warns if the model rounds its scores with a scale that was made for larger numbers. It needs no images.
void warn_of_shared_scale(const Graph& graph, Warnings& warnings);

/// Warns of the tensors that one 8-bit scale could not hold, from their values on the images.
void warn_of_ranges(const Detector& detector, const ImageSet& images, const Preprocess& preprocess,
                    const Workers& workers, Warnings& warnings);

}  // namespace detquant
