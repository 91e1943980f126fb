#pragma once

#include "core/workers.hpp"
#include "detector/detector.hpp"
#include "graph/links.hpp"

namespace detquant {

/// Steps of this size already reorder detections. A score's own scale has steps of 0.004.
constexpr float coarsest_score_step = 0.02F;

/// Such as "every score rounds to 0".
std::string what_scores_become(float step);

/// Warns if the model rounds its scores with a scale that was made for larger numbers. It needs no images.
void warn_of_shared_scale(const Graph& graph, Warnings& warnings);

/// Warns of the tensors that one 8-bit scale could not hold, from their values on the images.
void warn_of_ranges(const DetectorModel& detector, const ImageSet& images, const Preprocess& preprocess,
                    const Workers& workers, Warnings& warnings);

}  // namespace detquant
