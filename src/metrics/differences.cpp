#include "metrics/differences.hpp"

#include <algorithm>
#include <cmath>

#include "metrics/overlap.hpp"

namespace detquant {
namespace {

constexpr double same_object = 0.5;  // The usual IoU of a match, as in mAP50.
/// Rounding to 8 bits stays within both of these for nearly all detections.
constexpr double same_place = 0.75;
constexpr float same_score = 0.15F;

/// Takes out of `others` the one that is most like `wanted`, among those that overlap it enough and pass the test.
template <typename Test>
std::optional<Detection> take_nearest(Detections& others, const Detection& wanted, double least_overlap, Test test) {
  const auto likeness = [&](const Detection& one) {
    const double overlap = iou(one.box, wanted.box);
    return overlap >= least_overlap && test(one) ? 1 + overlap - std::abs(one.score - wanted.score) : 0;
  };
  const auto best = std::ranges::max_element(others, {}, likeness);
  if (best == others.end() || likeness(*best) == 0) return std::nullopt;
  Detection found = std::move(*best);
  others.erase(best);
  return found;
}

void count_differences(const Detections& reference, Detections others, float conf, Differences& counts) {
  Detections unpaired;
  for (const Detection& wanted : reference) {
    if (iou(wanted.box, wanted.box) == 0) continue;
    const bool counted = wanted.score >= conf;
    const auto found = take_nearest(others, wanted, same_object, [&](const Detection& one) {
      return one.label == wanted.label &&
             (std::abs(one.score - wanted.score) <= same_score || (counted && one.score >= conf / 2));
    });
    if (!counted) continue;
    ++counts.reference;
    if (!found) unpaired.push_back(wanted);
    if (found && iou(found->box, wanted.box) < same_place) ++counts.moved;
    if (found && std::abs(found->score - wanted.score) > same_score) ++counts.rescored;
  }
  std::erase_if(others, [&](const Detection& one) { return one.score < conf || iou(one.box, one.box) == 0; });
  for (const Detection& wanted : unpaired) {
    const auto is_alike = [&](const Detection& one) {
      return one.label == wanted.label && std::abs(one.score - wanted.score) <= same_score;
    };
    if (take_nearest(others, wanted, 0.05, is_alike)) {
      ++counts.moved;
    } else if (take_nearest(others, wanted, same_object,
                            [&](const Detection& one) { return one.label != wanted.label; })) {
      ++counts.relabelled;
    } else {
      ++counts.missed;
    }
  }
  counts.extra += others.size();
}

}  // namespace

Differences find_differences(const std::vector<Detections>& reference, const std::vector<Detections>& other,
                             float conf) {
  Differences counts;
  for (std::size_t image = 0; image < reference.size(); ++image)
    count_differences(reference[image], other.at(image), conf, counts);
  return counts;
}

double detection_distance(const Detections& reference, const Detections& other) {
  Detections others = other;
  double distance = 0;
  for (const Detection& wanted : reference) {
    const auto found =
        take_nearest(others, wanted, same_object, [&](const Detection& one) { return one.label == wanted.label; });
    const double overlap = found ? likeness(*found, wanted) : 1;
    distance += std::pow(wanted.score - (found ? found->score : 0), 2) + std::pow(wanted.score * (1 - overlap), 2);
    // Breaks ties in favour of images with objects, which show more.
    distance += 1e-6 * wanted.score;
  }
  // Only the best three extras count: a flood of them looks the same in any image.
  for (std::size_t index = 0; index < std::min<std::size_t>(3, others.size()); ++index)
    distance += std::pow(others[index].score, 2);
  return distance;
}

}  // namespace detquant
