#include <numeric>

#include "diagnose/comparison.hpp"
#include "metrics/agreement.hpp"
#include "metrics/bootstrap.hpp"
#include "metrics/coco.hpp"
#include "metrics/differences.hpp"

namespace detquant {
namespace {

constexpr double least_sound_agreement = 75;  ///< The limit that quantize validates with.
/// A share of the detections. Agreement only ranks, so it misses scores that all shift.
constexpr double most_sound_changes = 0.35;
constexpr std::size_t changes_by_chance = 3;  ///< A few detections near the threshold always change.
constexpr double most_sound_loss = 1;         ///< In points of mAP. Sound conversions lose less.

}  // namespace

std::string judge(const Comparison& comparison, const Workers& workers, CompareResult& result) {
  const std::vector<Detections>& source = comparison.source_found;
  const std::vector<Detections>& converted = comparison.converted_found;
  if (source.empty()) {
    const double change =
        std::accumulate(comparison.distances.begin(), comparison.distances.end(), 0.0) / comparison.distances.size();
    result.agreement = 100 * (1 - change);
    return result.agreement < least_sound_agreement ? fmt::format("its outputs are off by {:.0f}%", 100 * change) : "";
  }
  result.agreement = agreement(source, converted);
  for (const Overlap kind : further_overlaps(converted))
    (kind == Overlap::masks ? result.mask_agreement : result.keypoint_agreement) = agreement(source, converted, kind);
  result.conf = comparison.conf;
  const Differences changes = find_differences(source, converted, comparison.conf);
  result.changes = changes;
  if (const std::vector<GroundTruths>& ground_truths = comparison.data.ground_truths; !ground_truths.empty()) {
    result.labelled = {coco_score(ground_truths, source).figures.map.value_or(0),
                       coco_score(ground_truths, converted).figures.map.value_or(0),
                       map_difference(ground_truths, source, converted, workers)};
    if (result.labelled->difference.high < -most_sound_loss)
      return fmt::format("the converted side loses {:.1f} points of mAP", -result.labelled->difference.value);
  }
  if (result.agreement.value_or(100) < least_sound_agreement)
    return fmt::format("the detections agree at only {:.1f} of 100", *result.agreement);
  if (result.keypoint_agreement.value_or(100) < least_sound_agreement)
    return fmt::format("the boxes agree, but their key points at only {:.1f} of 100", *result.keypoint_agreement);
  if (result.mask_agreement.value_or(100) < least_sound_agreement)
    return fmt::format("the boxes agree, but their masks at only {:.1f} of 100", *result.mask_agreement);
  const std::size_t changed = changes.missed + changes.extra + changes.moved + changes.rescored + changes.relabelled;
  if (changed <= most_sound_changes * changes.reference + changes_by_chance) return "";
  return 2 * changes.moved > changed
             ? "the boxes have moved"
             : "objects rank much as before, but the scores have changed, so the source's thresholds no longer hold";
}

}  // namespace detquant
