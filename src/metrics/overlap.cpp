#include "metrics/overlap.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace detquant {
namespace {

double share_of(double shared, double own, double other, bool is_crowd) {
  return shared > 0 ? shared / (is_crowd ? own : own + other - shared) : 0;
}

/// For an object with no marked key point, each counts by its distance from a box three times the object's.
double keypoint_similarity(const std::vector<KeyPoint>& found, const GroundTruth& object) {
  const bool is_marked = is_labelled(object, Overlap::keypoints);
  if (is_marked && object.keypoints.size() != found.size()) return 0;
  const double area = object.outline_area.value_or(object.area) + std::numeric_limits<double>::epsilon();
  const auto outside = [&](double position, int axis) {
    return std::max(0.0, std::abs(position - object.box.centre(axis)) - 1.5 * object.box.side(axis));
  };
  double total = 0;
  double count = 0;
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (is_marked && object.keypoints[index].score == 0) continue;
    const KeyPoint& point = found[index];
    const double across = is_marked ? point.x - object.keypoints[index].x : outside(point.x, 0);
    const double down = is_marked ? point.y - object.keypoints[index].y : outside(point.y, 1);
    total +=
        std::exp(-(across * across + down * down) / std::pow(2 * keypoint_sigma(index, found.size()), 2) / area / 2);
    ++count;
  }
  return count > 0 ? total / count : 0;
}

}  // namespace

double overlap_of(const Detection& detection, const GroundTruth& object, Overlap kind) {
  if (kind == Overlap::keypoints) return keypoint_similarity(detection.keypoints, object);
  if (detection.oriented && object.oriented) {
    return share_of(intersection(*detection.oriented, *object.oriented), detection.oriented->area(),
                    object.oriented->area(), object.crowd);
  }
  if (kind == Overlap::boxes || !object.mask)
    return share_of(intersection(detection.box, object.box), detection.box.area(), object.box.area(), object.crowd);
  if (!detection.mask) return 0;
  return share_of(intersection(*detection.mask, *object.mask), detection.mask->area(), object.mask->area(),
                  object.crowd);
}

GroundTruth as_label(const Detection& detection) {
  constexpr float least_visible = 0.5F;  // The model says that the key point is more likely there than not.
  GroundTruth object{detection.box, detection.label, detection.box.area(), false, detection.keypoints};
  for (KeyPoint& point : object.keypoints) point.score = point.score >= least_visible ? 1 : 0;
  if (detection.mask && detection.mask->area() > 0) object.mask = detection.mask;
  object.outline_area = outline_share * object.area;
  object.oriented = detection.oriented;
  return object;
}

double likeness(const Detection& found, const Detection& reference) {
  const GroundTruth object = as_label(reference);
  double least = overlap_of(found, object, Overlap::boxes);
  if (found.mask) least = std::min(least, overlap_of(found, object, Overlap::masks));
  const std::size_t points = found.keypoints.size();
  if (points != object.keypoints.size() || !is_labelled(object, Overlap::keypoints)) return least;
  double rescored = 0;
  for (std::size_t point = 0; point < points; ++point)
    rescored += std::fmin(1, std::abs(found.keypoints[point].score - reference.keypoints[point].score));
  return std::min({least, overlap_of(found, object, Overlap::keypoints), 1 - rescored / static_cast<double>(points)});
}

bool is_labelled(const GroundTruth& object, Overlap kind) {
  if (kind == Overlap::keypoints)
    return std::ranges::any_of(object.keypoints, [](const KeyPoint& point) { return point.score > 0; });
  return kind == Overlap::boxes || object.mask;
}

std::vector<Overlap> further_overlaps(const std::vector<Detections>& detections) {
  const auto image = std::ranges::find_if(detections, [](const Detections& found) { return !found.empty(); });
  std::vector<Overlap> kinds;
  if (image != detections.end() && !image->front().keypoints.empty()) kinds.push_back(Overlap::keypoints);
  if (image != detections.end() && image->front().mask) kinds.push_back(Overlap::masks);
  return kinds;
}

// COCO measured them for its 17. For any other set, this is Ultralytics' rule.
double keypoint_sigma(std::size_t index, std::size_t count) {
  constexpr std::array coco{0.026, 0.025, 0.025, 0.035, 0.035, 0.079, 0.079, 0.072, 0.072,
                            0.062, 0.062, 0.107, 0.107, 0.087, 0.087, 0.089, 0.089};
  return count == coco.size() ? coco[index] : 1 / static_cast<double>(count);
}

}  // namespace detquant
