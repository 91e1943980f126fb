#include "detquant/eval.hpp"

#include "detector/choose_preprocess.hpp"
#include "detector/input_data.hpp"
#include "detector/load.hpp"
#include "detector/predictor.hpp"
#include "diagnose/better_mask.hpp"
#include "diagnose/ranges.hpp"
#include "metrics/agreement.hpp"
#include "metrics/bootstrap.hpp"
#include "metrics/coco.hpp"
#include "verbs/checks.hpp"

namespace detquant {
namespace {

constexpr std::size_t usual_frames = 200;

void check(const EvalOptions& options) {
  if (options.models.empty()) fail("eval needs a model");
  if (labels_for(options.images, options.labels).empty() && options.models.size() < 2)
    fail("eval needs --labels, or a second model to compare with the first");
  if (options.limit == 0U) fail("--limit must be 1 or more");
  check_detection_options(options.detection);
}

LabelledImages gather_images(const EvalOptions& options, const std::vector<ImageSource>& sources, const Detector& first,
                             const Workers& workers, Warnings& warnings) {
  ImageSet images = find_images(sources, {.split = Split::val, .frames = options.limit.value_or(usual_frames)});
  const std::filesystem::path labels = labels_for(options.images, options.labels);
  if (!labels.empty()) require_pictures(first, "score it against labels");
  if (!labels.empty()) return read_labels(labels, images, first.classes(), options.limit, workers, warnings);
  images.resize(std::min(images.size(), options.limit.value_or(images.size())));
  return {readable_images(images, workers, warnings)};
}

/// A conversion of the first model takes what that one takes, and may be too broken for a trial of its own.
PreprocessChoice preprocess_for(const Detector& detector, const Detector& first, const EvalResult& so_far,
                                const EvalOptions& options, const ImageSet& images, const Workers& workers,
                                Warnings& warnings) {
  const bool like_first = !so_far.models.empty() && detector.input.size == first.input.size &&
                          size_of(detector.input.format.dtype) == size_of(first.input.format.dtype) &&
                          detector.known_head("score it").summary.title == first.known_head("score it").summary.title;
  PreprocessChoice choice =
      choose_preprocess(detector, options.preprocess, like_first ? ImageSet{} : images, workers, warnings);
  return like_first && choice.source == "family" ? so_far.models.front().preprocess : choice;
}

}  // namespace

EvalResult eval(const EvalOptions& options) {
  check(options);
  const Workers workers(options.run);
  EvalResult result;
  std::vector<Detector> detectors;
  for (const ModelSource& model : options.models) {
    const Detector& detector = detectors.emplace_back(
        load_detector(model, options.preprocess.size, options.description, options.run, result.warnings));
    warn_of_shared_scale(detector.source, result.warnings);
    if (const int classes = detector.known_head("score it").summary.classes;
        classes != detectors.front().classes().count) {
      fail("{}: it has {} classes, but {} has {}", detector.source.label, classes, detectors.front().source.label,
           detectors.front().classes().count);
    }
  }
  const auto& sources = supply_inputs(detectors, options.description.inputs, options.images, options.preprocess);
  const LabelledImages data = gather_images(options, sources, detectors.front(), workers, result.warnings);
  const ImageSet trial_set = draw_images(data.images, most_trial_images, workers, result.warnings);
  result.images = data.images.size();

  std::vector<Detections> first;
  for (const Detector& detector : detectors) {
    ModelScore score{detector.source.label,
                     preprocess_for(detector, detectors.front(), result, options, trial_set, workers, result.warnings)};
    const auto found = Predictor(detector).detect_all(data.images, score.preprocess.preprocess, options.detection,
                                                      workers, "Detecting");
    if (result.models.empty()) first = found;
    if (data.truths.empty()) {
      score.agreement = agreement(first, found);
      if (!score.agreement)
        fail("{}: it detects nothing in these images, so there is nothing to agree with",
             detectors.front().source.label);
    } else {
      CocoScore coco = coco_score(data.truths, found);
      for (ClassScore& entry : coco.classes) {
        if (entry.index < std::ssize(data.class_names)) entry.name = data.class_names[entry.index];
      }
      score.coco = coco.figures;
      score.classes = std::move(coco.classes);
      if (!result.models.empty()) score.difference = map_difference(data.truths, first, found, workers);
      warn_of_better_mask(detector, data, found, score.preprocess.preprocess, options.detection, workers,
                          result.warnings);
    }
    result.models.push_back(std::move(score));
  }
  return result;
}

}  // namespace detquant
