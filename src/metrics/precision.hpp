#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "metrics/matching.hpp"

namespace detquant {

/// A figure in points at each IoU threshold.
using ByThreshold = std::array<double, iou_levels>;

double mean_of(const ByThreshold& figures);

/// How many times each image counts. Empty means once each.
using ImageWeights = std::span<const int>;

/// COCO's 101-point average precision. Absent if no image that counts has an object of the class.
std::optional<ByThreshold> average_precision(const ClassMatches& matches, ImageWeights weights = {});

/// The mean of that over the classes where it is present.
std::optional<ByThreshold> mean_average_precision(const std::vector<ClassMatches>& classes, ImageWeights weights = {});

/// The share of objects found, in points, by each image's best `most_detections` of a class.
std::optional<double> mean_average_recall(const std::vector<ClassMatches>& classes, std::size_t most_detections);

}  // namespace detquant
