#pragma once

#include "detector/detector.hpp"

namespace detquant {

/// The preprocessing as far as it can be told without images, and what that leaves to a trial.
struct KnownPreprocess {
  PreprocessChoice choice;
  std::vector<Preprocess> possible_scalings;  ///< The usual ones that the graph does not rule out.
  bool order_open = false;
  bool fit_open = false;
};

/// Each setting comes from the flags, else the description, else the graph, else the metadata, else from what the
/// head's family is usually trained with.
KnownPreprocess known_preprocess(const DetectorModel& detector, const PreprocessOptions& typed);

}  // namespace detquant
