#include "metrics/agreement.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "core/fail.hpp"
#include "metrics/precision.hpp"

namespace detquant {
namespace {

/// A box with no area overlaps nothing, not even its own copy, so it is left out on both sides.
std::vector<Detections> reaching(std::vector<Detections> images, float conf) {
  for (Detections& detections : images) {
    std::erase_if(detections, [&](const Detection& one) { return one.score < conf || iou(one.box, one.box) == 0; });
  }
  return images;
}

std::vector<GroundTruths> confident_labels(const std::vector<Detections>& reference) {
  constexpr float confident = 0.25F;          // The usual threshold in deployment, as in Ultralytics.
  constexpr std::size_t labels_an_image = 2;  // With fewer, single detections would swing the mAP.
  const std::vector<Detections> usable = reaching(reference, least_confident);
  std::vector<float> scores;
  for (const Detections& detections : usable) {
    for (const Detection& detection : detections) scores.push_back(detection.score);
  }
  std::ranges::sort(scores, std::greater());
  const std::size_t wanted = std::min(scores.size(), labels_an_image * reference.size());
  const float threshold = wanted == 0 ? confident : std::min(confident, scores[wanted - 1]);

  std::vector<GroundTruths> labels;
  for (const Detections& detections : reaching(usable, threshold)) {
    GroundTruths& ground_truths = labels.emplace_back();
    for (const Detection& detection : detections) ground_truths.push_back(as_label(detection));
  }
  return labels;
}

std::size_t count_pairs(const Detections& reference, Detections unpaired) {
  constexpr double least_overlap = 0.5;  // The usual IoU of a match, as in mAP50.
  std::size_t pairs = 0;
  for (const Detection& wanted : reference) {
    const auto overlap = [&](const Detection& one) { return one.label == wanted.label ? iou(one.box, wanted.box) : 0; };
    const auto best = std::ranges::max_element(unpaired, {}, overlap);
    if (best == unpaired.end() || overlap(*best) < least_overlap) continue;
    unpaired.erase(best);
    ++pairs;
  }
  return pairs;
}

}  // namespace

std::optional<double> agreement(const std::vector<Detections>& reference, const std::vector<Detections>& other,
                                Overlap kind) {
  // COCO's cap of 100 would keep a model that finds more from agreeing with itself.
  const MatchRules rules{.most_detections = std::numeric_limits<std::size_t>::max(), .overlap = kind};
  const auto precision =
      mean_average_precision(match_detections(confident_labels(reference), reaching(other, 0), rules));
  if (!precision) return std::nullopt;
  return mean_of(*precision);
}

DetectionChanges count_changes(const std::vector<Detections>& reference, const std::vector<Detections>& other,
                               float conf) {
  if (reference.size() != other.size()) {
    fail("cannot compare the detections of {} images with those of {}", reference.size(), other.size());
  }
  const std::vector<Detections> before = reaching(reference, conf);
  const std::vector<Detections> after = reaching(other, conf);
  DetectionChanges changes;
  for (std::size_t image = 0; image < before.size(); ++image) {
    const std::size_t pairs = count_pairs(before[image], after[image]);
    changes.reference += before[image].size();
    changes.missed += before[image].size() - pairs;
    changes.extra += after[image].size() - pairs;
  }
  return changes;
}

}  // namespace detquant
