#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "data/labels/yolo_file.hpp"

// A row of pose labels can have as many numbers as one with a polygon, so only the whole set can tell them apart.
namespace detquant {

/// How many numbers follow the box, if every long row has the same count of "x y visibility" keypoints.
std::optional<std::size_t> flagged_keypoint_numbers(const std::vector<YoloFile>& files);

/// Fails if the rows read as well as boxes with "x y" keypoints as they do as polygons.
void refuse_unflagged_keypoints(const std::vector<YoloFile>& files);

}  // namespace detquant
