#pragma once

#include "detector/predictor.hpp"

namespace detquant {

/// How much of what the model finds in an image it finds again in a mirrored, smaller copy: a sum over the scores of
/// those detections. Confidence alone would mislead, since input that is far too large drives scores to 1.
double recurrence(const Predictor& predictor, const NumberedImage& image, const Preprocess& preprocess);

}  // namespace detquant
