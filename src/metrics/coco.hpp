#pragma once

#include <vector>

#include "detquant/eval.hpp"
#include "metrics/overlap.hpp"

namespace detquant {

struct CocoScore {
  CocoFigures figures;
  std::vector<ClassScore> classes;  ///< Those with objects, by index and without names.
};

/// COCO's box metric, as pycocotools computes it. Both lists hold one entry an image.
CocoScore coco_score(const std::vector<GroundTruths>& ground_truths, const std::vector<Detections>& detections);

/// The same for key points or masks. Absent if the labels have none.
std::optional<TaskScore> task_score(const std::vector<GroundTruths>& ground_truths,
                                    const std::vector<Detections>& detections, Overlap kind);

}  // namespace detquant
