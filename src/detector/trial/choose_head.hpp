#pragma once

#include "detector/trial/trial.hpp"

namespace detquant {

struct HeadChoice {
  /// Absent if no reading of the head can be trusted.
  std::optional<std::size_t> reading;
  /// The scaling under which the reading behaved like a detector. Absent if the images showed too little.
  std::optional<Preprocess> scaling;
  bool fitted = false;  ///< No published anchors would do.
  bool failed = false;  ///< The images spoke against every reading, and did not only show too little.
};

/// Chooses among the ways to read the detector's outputs, starting from its head. `scalings` are tried in order until
/// some reading behaves. A head that the user or the model's metadata has described in full is only measured.
HeadChoice choose_head(const DetectorModel& detector, Trial& trial, const std::vector<Preprocess>& scalings);

}  // namespace detquant
