#pragma once

#include <vector>

#include "data/box.hpp"
#include "detquant/eval.hpp"

namespace detquant {

struct CocoScore {
  CocoFigures figures;
  std::vector<ClassScore> classes;  ///< Those with objects, by index and without names.
};

/// COCO's box metric, as pycocotools computes it. Both lists hold one entry an image.
CocoScore coco_score(const std::vector<GroundTruths>& ground_truths, const std::vector<Detections>& detections);

}  // namespace detquant
