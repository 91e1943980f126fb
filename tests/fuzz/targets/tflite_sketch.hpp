#pragma once

#include "formats/tflite/model.hpp"

namespace detquant::fuzz {

/// A model from text, in which a small change makes another model and not a damaged file. One operator a line:
///
///     ADD f1,4 f4=1,2 > f1,4 activation:1
///
/// An array is a type (f, h, w, i, l, b; u and s with one scale; c with one a channel), a shape and, if it is constant,
/// values that repeat to fill it. `@2` is the third array so far, and `-` an input that is left out.
/// Like a parsed file, it has indices, shapes and scales that are valid, and operands that need not be.
tflite::Model sketched_model(const std::string& text);

}  // namespace detquant::fuzz
