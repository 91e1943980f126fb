#pragma once

#include <string>

#include "detector/detector.hpp"

namespace detquant {

/// A script that finds what `detect` finds, with only NumPy, OpenCV and ONNX Runtime, or for TFLite, LiteRT.
std::string python_script(const DetectorModel& detector, const Preprocess& preprocess);

}  // namespace detquant
