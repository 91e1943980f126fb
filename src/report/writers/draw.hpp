#pragma once

#include <vector>

#include "detquant/detect.hpp"

namespace detquant {

/// Draws each box in its class's colour, with a tag that gives the class and the score. The best lie on top,
/// and a tag is left out where better ones leave no room.
void draw_detections(Image& image, const std::vector<DetectedObject>& detections);

}  // namespace detquant
