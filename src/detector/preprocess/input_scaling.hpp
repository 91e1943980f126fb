#pragma once

#include "detector/detector.hpp"

namespace detquant {

/// What a graph itself says of the values that it must be fed: it may scale them before its first layer, or round them
/// to a range that holds only some.
struct InputScaling {
  std::vector<Preprocess> possible;              ///< Likeliest first, and empty if the graph says nothing.
  std::optional<std::pair<float, float>> range;  ///< The range of a quantized input, if `possible` was taken from that.
  bool swaps_channels = false;

  /// For any scaling, and not only the usual ones.
  bool allows(const Preprocess& scaling) const;
};

InputScaling find_input_scaling(const DetectorModel& detector);

}  // namespace detquant
