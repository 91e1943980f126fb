#pragma once

#include "data/labels/labels.hpp"
#include "data/sources/picture_stream.hpp"
#include "detquant/detect.hpp"

namespace detquant {

/// Each class by its name or, lacking one, its index.
std::vector<ClassCount> uncounted(const ModelClasses& model);

/// For a picture that has its pixels.
ImageResult result_of(const Picture& picture, const Detections& found, const std::vector<ClassCount>& classes);

}  // namespace detquant
