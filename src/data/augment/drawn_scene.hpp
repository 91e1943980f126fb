#pragma once

#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"

namespace detquant {

/// Shaded balls, bars and figures with a face, on a soft background. Most detectors take some of them for objects, so
/// two models' detections can be compared when there are no photos.
Image drawn_scene(Size size, std::uint64_t seed);

}  // namespace detquant
