#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "metrics/overlap.hpp"

namespace detquant {

/// COCO's IoU thresholds are 0.50, 0.55 ... 0.95.
constexpr std::size_t iou_levels = 10;

struct MatchRules {
  double least_area = 0;
  double most_area = 1e10;
  std::size_t most_detections = 100;  ///< Of one class in one image.
  Overlap overlap = Overlap::boxes;
};

/// COCO takes fewer detections of an image for key points.
constexpr MatchRules coco_rules(Overlap kind) {
  return {.most_detections = kind == Overlap::keypoints ? std::size_t{20} : std::size_t{100}, .overlap = kind};
}

struct RankedDetection {
  std::size_t image = 0;
  std::size_t rank_in_image = 0;  ///< Within its class, from 0.
};

/// A detection that is not a false alarm.
struct Match {
  std::size_t position = 0;  ///< In the ranking.
  bool ignored = false;      ///< It lies on a crowd or is of another size, so it counts neither way.
};

/// All that precision and recall need to know of one class.
struct ClassMatches {
  int label = 0;
  std::vector<std::size_t> object_images;              ///< The image of each object that counts.
  std::vector<RankedDetection> ranking;                ///< Best first; ties in the order of the images.
  std::array<std::vector<Match>, iou_levels> matches;  ///< By position.
};

/// Matches detections to objects by COCO's rules, for each class that has an object that counts, in order of label.
std::vector<ClassMatches> match_detections(const std::vector<GroundTruths>& ground_truths,
                                           const std::vector<Detections>& detections, const MatchRules& rules = {});

}  // namespace detquant
