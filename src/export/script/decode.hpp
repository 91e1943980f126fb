#pragma once

#include <string>

#include "detector/postprocess/predictor.hpp"

namespace detquant {

/// A Python string literal, whatever the text holds.
std::string python_text(const std::string& text);

/// The body of a Python function that takes `outputs` by name, and returns the boxes and the scores with NumPy.
/// It calls `grid`, `ramps`, `sigmoid` and `softmax` where it needs them.
std::string python_decode(const DecodeGraph& decode);

}  // namespace detquant
