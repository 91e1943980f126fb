#pragma once

#include "data/box.hpp"
#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"

namespace detquant {

/// A copy of a model's input that is scaled, perhaps mirrored, and shifted on grey. Its objects go along, so the boxes
/// that a model gives for it must too.
struct View {
  double scale = 1;
  bool mirror = false;
  double left = 0;  ///< Where the copy starts, as shares of the input's size.
  double top = 0;

  Image of(const Image& input) const;
  /// From the copy back to the input.
  Box restore(const Box& box, Size input) const;
};

// Each moves across and down by different amounts, so that it shows x taken for y.
constexpr View smaller_view{.scale = 0.7, .left = 0.28, .top = 0.07};
constexpr View mirrored_view{.scale = 0.9, .mirror = true, .left = 0.02, .top = 0.09};

}  // namespace detquant
