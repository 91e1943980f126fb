#pragma once

#include <optional>

#include "detector/detector.hpp"
#include "formats/darknet/yolo.hpp"

namespace detquant {

/// One for each level of a head.
using Masks = std::vector<Ints>;

/// How the levels of a Darknet head choose their anchors.
struct MaskedHead {
  Grid grid;                      ///< With the anchors in use.
  std::vector<YoloLayer> layers;  ///< For each of its levels. With no cfg file behind the model, their lines are 0.

  Masks masks() const;
  /// The grid with the anchors that these masks choose.
  Grid with(const Masks& other) const;
};

/// For a model that came from a cfg file, or has undecoded Darknet heads. Absent if it selects its boxes itself.
std::optional<MaskedHead> masked_head(const DetectorModel& detector);

}  // namespace detquant
