#include "quantize/check.hpp"

#include <cmath>

#include "metrics/agreement.hpp"

namespace detquant {
namespace {

constexpr double least_agreement = 75;
/// Agreement only ranks, so scores that all shift leave it alone. They show as detections that cross the threshold.
constexpr double most_changed_share = 0.4;
/// A few always cross it by chance.
constexpr std::size_t chance_changes = 4;

}  // namespace

Check::Check(const Detector& detector, ImageSet images, const Preprocess& preprocess, float conf,
             const Workers& workers)
    : detector_(detector), images_(std::move(images)), preprocess_(preprocess), conf_(conf), workers_(workers) {
  if (!detector.head) return;
  reference_ = detect(detector.source);
  has_detections_ = agreement(reference_, reference_).has_value();
}

std::vector<Detections> Check::detect(const Graph& graph) const {
  return Predictor(detector_, graph)
      .detect_all(images_, preprocess_, {.conf = std::min(conf_, 0.01F)}, workers_, "Checking");
}

std::set<int> Check::classes_seen() const {
  std::set<int> classes;
  for (const Detections& image : reference_) {
    for (const Detection& detection : image) {
      if (detection.score >= conf_) classes.insert(detection.label);
    }
  }
  return classes;
}

Checked Check::run(const Graph& graph) const { return has_detections_ ? by_detections(graph) : by_tensors(graph); }

Checked Check::by_detections(const Graph& graph) const {
  const std::vector<Detections> found = detect(graph);
  Checked checked{agreement(reference_, found).value_or(0), count_changes(reference_, found, conf_)};
  const auto [reference, missed, extra] = checked.changes;
  if (checked.agreement < least_agreement) {
    checked.damage = fmt::format("the model is damaged: its agreement with the float model is {:.1f}, and it needs {}",
                                 checked.agreement, least_agreement);
  } else if (missed + extra > most_changed_share * reference + chance_changes) {
    checked.damage = fmt::format(
        "the model is damaged: its scores have shifted, so that at {} it misses {} of {} detections and adds {}", conf_,
        missed, reference, extra);
  }
  return checked;
}

/// 100 less the error of the worst output, in percent of how much that output varies.
Checked Check::by_tensors(const Graph& graph) const {
  struct Sums {
    double error = 0;
    double spread = 0;
  };
  const Session source(detector_.source);
  const Session quantized(graph);
  const ImageInput& input = detector_.input;
  std::vector<std::map<std::string, Sums>> batches(input.batches(images_));
  workers_.for_each("Checking", batches.size(), [&](std::size_t batch) {
    const Tensors inputs = input.feed(input.load_batch(images_, batch), preprocess_);
    const Tensors results = quantized.run(inputs);
    for (const auto& [name, tensor] : source.run(inputs)) {
      const std::vector<float> right = tensor.floats();
      std::vector<float> got = results.at(name).floats();
      got.resize(right.size());
      double mean = 0;
      for (const float value : right) mean += value / static_cast<double>(right.size());
      Sums& sums = batches[batch][name];
      for (std::size_t index = 0; index < right.size(); ++index) {
        sums.error += std::pow(got[index] - right[index], 2);
        sums.spread += std::pow(right[index] - (right.size() > 1 ? mean : 0), 2);
      }
    }
  });
  Checked checked{100};
  for (const auto& [name, first] : batches.front()) {
    Sums total;
    for (const auto& batch : batches)
      total = {total.error + batch.at(name).error, total.spread + batch.at(name).spread};
    const double closeness = total.error == 0 ? 100 : std::fmax(0, 100 * (1 - std::sqrt(total.error / total.spread)));
    if (closeness >= checked.agreement) continue;
    checked.agreement = closeness;
    if (closeness < least_agreement)
      checked.damage = fmt::format("the model is damaged: its output '{}' is off by {:.0f}%", name, 100 - closeness);
  }
  return checked;
}

}  // namespace detquant
