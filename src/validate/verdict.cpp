#include "validate/verdict.hpp"

namespace detquant {
namespace {

/// With fewer, a bootstrap's interval is itself too uncertain to settle anything.
constexpr std::size_t fewest_conclusive_images = 30;
/// In points of mAP. With no budget, a loss whose whole interval lies above this fails. Sound models lose under 1.
constexpr double most_unasked_loss = 2;

}  // namespace

void warn_of_coverage(const DetectorModel& detector, std::set<int> seen, std::set<int> in_validation,
                      Warnings& warnings) {
  // Calibration may include drawn scenes, so only validation tells.
  const bool is_blind = in_validation.empty();
  seen.merge(in_validation);
  const int classes = detector.classes().count;
  if (!detector.head_doubt.empty()) {
    warnings.push_back("the model was judged by its output tensors, not by detections: " + detector.head_doubt);
  } else if (!detector.head) {
    warnings.emplace_back(
        "the head is not one that we recognise, so the model was judged by its output tensors, not by detections");
  } else if (is_blind) {
    warnings.emplace_back(
        "the model detects nothing in the images; use images like those it will see, and check the "
        "preprocessing");
  } else if (std::ssize(seen) * 8 < classes) {
    warnings.push_back(fmt::format(
        "the images that were studied show only {} of the {} classes; the others may lose more than the check can tell",
        seen.size(), classes));
  }
}

MeasuredLoss measure_loss(const Interval& points, const ImageRoles& images, std::optional<double> budget) {
  MeasuredLoss loss{points, images.report.images.size(), budget ? images.search.images.size() : 0, budget};
  loss.conclusive =
      budget && loss.images >= fewest_conclusive_images && (points.high <= *budget || points.low > *budget);
  return loss;
}

std::string verdict_on(const Attempt& attempt, const Validator& validator, const QuantizeOptions& options,
                       const std::string& refusal, const QuantizeResult& result) {
  if (validator.is_blind())
    return fmt::format(
        "the model could not be checked: at --conf {:g}, the float model detects nothing in the images kept for that",
        options.conf);
  if (const std::string& fault = attempt.validation.fault; !fault.empty()) {
    const bool could_fit =
        options.effort == Effort::quick && !result.kept_scales && options.precision == Precision::int8;
    return could_fit ? fault + ". Ranges alone are not enough for it: try --effort normal" : fault;
  }
  if (!refusal.empty()) return refusal;
  const std::optional<MeasuredLoss>& loss = result.loss;
  if (loss && !loss->budget && loss->points.low > most_unasked_loss) {
    return fmt::format(
        "it loses {:.1f} points of mAP, and clearly more than {}. --max-drop sets a budget, and searches for it",
        loss->points.value, most_unasked_loss);
  }
  if (!loss || !loss->budget) return {};
  if (attempt.over_budget)
    return fmt::format("the budget of {} points was missed: the best model lost {:.2f} on the search's images",
                       *loss->budget, attempt.loss.value_or(0));
  if (loss->conclusive && loss->points.low > *loss->budget) {
    return fmt::format("the budget of {} points was met on the search's images, but missed on the others",
                       *loss->budget);
  }
  return {};
}

}  // namespace detquant
