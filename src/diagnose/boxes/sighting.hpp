#pragma once

#include "data/box.hpp"
#include "diagnose/layers/suspect.hpp"
#include "diagnose/readout.hpp"

namespace detquant {

/// One image: what somebody's pipeline reported, beside the candidates that the source has.
struct Sighting {
  Size size;
  Detections reported;
  Outcome source;
};

/// The score that a pipeline would give a class of a candidate.
using Scorer = std::function<float(const Outcome& source, std::size_t row, std::size_t label)>;

float true_score(const Outcome& source, std::size_t row, std::size_t label);

/// How far the best score of each class in each image is from what the scorer predicts. No mistake in the boxes or
/// in NMS changes those.
double score_misfit(const std::vector<Sighting>& sightings, const Scorer& scorer);

struct BoxFinding {
  Explanation explanation;
  std::string evidence;
};

struct ScoreFinding {
  BoxFinding finding;
  Scorer scorer;  ///< Empty if only the range of the scores gave it away.
};

/// A hypothesis is taken if it leaves under a third of the misfit.
inline bool explains_misfit(double left, double misfit) { return misfit > 0.008 && left < misfit / 3 && left < 0.04; }

// One file each.
std::optional<ScoreFinding> find_score_mistake(const std::vector<Sighting>& sightings);
std::optional<BoxFinding> find_geometry_mistake(const std::vector<Sighting>& sightings, const Scorer& scorer,
                                                const Preprocess& preprocess, const Graph& model);
std::optional<BoxFinding> find_missing_nms(const std::vector<Detections>& source,
                                           const std::vector<Detections>& reported);

}  // namespace detquant
