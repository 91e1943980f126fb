#pragma once

#include <nlohmann/json.hpp>

#include "data/box.hpp"

// What an annotation of COCO's says beyond its box.
namespace detquant {

std::vector<KeyPoint> keypoints_in(const nlohmann::json& annotation);

/// Polygons become a mask only once their image's size is known.
struct Segmentation {
  std::vector<Polygon> polygons;
  std::shared_ptr<const Mask> mask;
};

Segmentation segmentation_in(const nlohmann::json& annotation);

}  // namespace detquant
