#include "detquant/eval.hpp"

#include "adapt/resize.hpp"
#include "chain/source.hpp"
#include "data/images/decode.hpp"
#include "data/images/encode.hpp"
#include "data/sources/glob.hpp"
#include "data/video/video.hpp"
#include "detector/postprocess/predictor.hpp"
#include "detector/preprocess/input_data.hpp"
#include "detector/settle.hpp"
#include "diagnose/boxes/better_mask.hpp"
#include "diagnose/boxes/label_mistakes.hpp"
#include "diagnose/inspect/ranges.hpp"
#include "metrics/agreement.hpp"
#include "metrics/bootstrap.hpp"
#include "metrics/coco.hpp"
#include "passes/write_model.hpp"
#include "report/html.hpp"
#include "runtime/qnn.hpp"
#include "runtime/timing.hpp"
#include "verbs/checks.hpp"

namespace detquant {
namespace {

constexpr std::size_t usual_frames = 200;  ///< Taken from a video, whose neighbouring frames are alike.

void check(const EvalOptions& options) {
  if (options.models.empty()) fail("eval needs a model");
  if (labels_for(options.images, options.labels).empty() && options.models.size() < 2)
    fail("eval needs --labels, or a second model to compare with the first");
  if (options.limit == 0U) fail("--limit must be 1 or more");
  check_detection_options(options.detection);
}

bool names_images(const ModelSource& source) {
  namespace fs = std::filesystem;
  const fs::path& path = source.path;
  if (source.bytes) return false;
  if (is_chain(source)) return !describes_chain(path);
  std::error_code error;
  return fs::is_directory(path, error) || is_glob(path) || is_video(path) || has_image_extension(path) ||
         extension_of(path) == ".txt" ||
         (fs::is_regular_file(path, error) ? starts_like_image(path) : extension_of(path).empty());
}

EvalOptions with_trailing_images(EvalOptions options) {
  for (; options.models.size() > 1 && names_images(options.models.back()); options.models.pop_back())
    options.images.emplace(options.images.begin(), options.models.back().path);
  return options;
}

std::size_t bytes_of(const ModelSource& source) {
  if (source.bytes) return source.bytes->size();
  std::size_t bytes = 0;
  const auto files = source_files(source);
  for (const auto& file : std::set(files.begin(), files.end())) {
    std::error_code absent;
    const std::uintmax_t size = std::filesystem::file_size(file, absent);
    bytes += absent ? 0 : size;
  }
  return bytes;
}

void add_times(const std::vector<DetectorModel>& detectors, const ImageSet& images, const Workers& workers,
               EvalResult& result) {
  constexpr int rounds = 5;  // The best of so many is stable to a few percent.
  std::vector<Graph> graphs;
  std::vector<TimedModel> models;
  graphs.reserve(detectors.size());
  for (const DetectorModel& model : detectors) {
    // A simulator's times say nothing of an NPU.
    if (model.engine.runtime == Runtime::qnn && simulates_npu) return;
    // A sparse head's time depends on what it sees.
    const Tensors inputs =
        model.input.feed(model.input.load_batch(images, 0), result.models[models.size()].preprocess.preprocess);
    models.push_back(
        {graphs.emplace_back(suited_to(model.engine, model.source, model.input.blank())), inputs, model.engine});
  }
  const std::vector<double> times = best_times(models, rounds, workers);
  for (std::size_t index = 0; index < times.size(); ++index) result.models[index].ms = times[index];
}

Job report_job(const EvalOptions& options) {
  std::vector<std::filesystem::path> inputs = files_read(options.description, options.images, {options.labels});
  for (const ModelSource& model : options.models) inputs = source_files(model, inputs);
  return job_on(options.models.front(), "eval", inputs, options.run);
}

LabelledImages with_labels(const EvalOptions& options, ImageSet images, const DetectorModel& first,
                           const Workers& workers, Warnings& warnings) {
  const std::filesystem::path labels = labels_for(options.images, options.labels);
  if (!labels.empty()) require_pictures(first, "score it against labels");
  if (!labels.empty()) return read_labels(labels, images, first.classes(), options.limit, workers, warnings);
  images.resize(std::min(images.size(), options.limit.value_or(images.size())));
  return {readable_images(images, workers, warnings)};
}

/// A conversion of the first model is read and fed as that one is, since it may be too broken for a trial of its own.
std::vector<PreprocessChoice> settle_all(std::vector<DetectorModel>& detectors, const PreprocessOptions& flags,
                                         const ImageSet& images, const Workers& workers, Warnings& warnings) {
  Warnings said_later;
  const ImageSet tried = draw_images(images, most_trial_images, workers, said_later);
  const DetectorModel& first = detectors.front();
  std::vector<PreprocessChoice> choices;
  for (DetectorModel& detector : detectors) {
    const bool is_conversion = &detector != &first && read_like(detector, first);
    PreprocessChoice choice = settle(detector, flags, is_conversion ? ImageSet{} : tried, workers, warnings);
    if (is_conversion && is_fed_like(detector, choice, first, choices.front())) choice = choices.front();
    choices.push_back(std::move(choice));
    if (const int classes = detector.known_head("score it").summary.classes; classes != first.classes().count)
      fail("{}: it has {} classes, but {} has {}", detector.source.label, classes, first.source.label,
           first.classes().count);
  }
  return choices;
}

void score_extras(const std::vector<Detections>& first, const std::vector<Detections>& found, bool is_first,
                  const LabelledImages& data, const Workers& workers, ModelScore& score, Warnings& warnings) {
  for (const Overlap kind : further_overlaps(found)) {
    std::optional<TaskScore>& own = kind == Overlap::masks ? score.masks : score.keypoints;
    const bool is_shared = std::ranges::count(further_overlaps(first), kind) > 0;
    if (data.ground_truths.empty()) {
      if (is_shared) own = {.agreement = agreement(first, found, kind)};
      continue;
    }
    own = task_score(data.ground_truths, found, kind);
    if (own && !is_first && is_shared)
      own->difference = map_difference(data.ground_truths, first, found, workers, kind);
    if (!own && is_first)
      warnings.push_back(fmt::format("the labels have no {}, so only boxes were scored",
                                     kind == Overlap::masks ? "masks" : "key points"));
  }
}

/// Each model's mAP or, without labels, its agreement with the first.
std::vector<ModelScore> score_all(const std::vector<DetectorModel>& detectors,
                                  const std::vector<PreprocessChoice>& choices, const LabelledImages& data,
                                  const EvalOptions& options, const Workers& workers, Warnings& warnings) {
  std::vector<ModelScore> scores;
  std::vector<Detections> first;
  for (const DetectorModel& detector : detectors) {
    const bool is_first = scores.empty();
    ModelScore& score = scores.emplace_back(ModelScore{detector.source.label, choices[scores.size()]});
    const Preprocess& preprocess = score.preprocess.preprocess;
    const auto found = Predictor(detector).detect_all(data.images, preprocess, options.detection, workers, "Detecting");
    if (is_first) first = found;
    score_extras(first, found, is_first, data, workers, score, warnings);
    if (data.ground_truths.empty()) {
      score.agreement = agreement(first, found);
      if (!score.agreement)
        fail("{}: it detects nothing in these images, so there is nothing to agree with", scores.front().model);
      continue;
    }
    if (is_first) check_labels_belong(labels_for(options.images, options.labels), data, found, detector);
    CocoScore coco = coco_score(data.ground_truths, found);
    for (ClassScore& entry : coco.classes) {
      if (entry.index < std::ssize(data.class_names)) entry.name = data.class_names[entry.index];
    }
    score.coco = coco.figures;
    score.classes = std::move(coco.classes);
    if (!is_first) score.difference = map_difference(data.ground_truths, first, found, workers);
    warn_of_better_mask(detector, data, found, preprocess, options.detection, workers, warnings);
  }
  return scores;
}

}  // namespace

EvalResult eval(const EvalOptions& options) {
  if (options.images.empty() && options.models.size() > 1 && names_images(options.models.back()))
    return eval(with_trailing_images(options));
  check(options);
  const Workers workers(options.run);
  EvalResult result{.report = options.report};
  std::vector<DetectorModel> detectors;
  for (const ModelSource& model : options.models) {
    const DetectorModel& detector = detectors.emplace_back(
        load_resized(model, options.preprocess.size, options.description, options.run, result.warnings));
    warn_of_shared_scale(detector.source, result.warnings);
    detector.known_head("score it");
  }
  const auto& sources = supply_inputs(detectors, options.description.inputs, options.images, options.preprocess);
  const std::optional<Job> job = options.report.empty() ? std::nullopt : std::optional(report_job(options));
  if (job) check_output(options.report, page_extensions, *job);
  const ImageNeed need{Split::val, options.limit.value_or(usual_frames),
                       !labels_for(options.images, options.labels).empty()};
  const ImageSet images = find_images(sources, need, result.warnings);
  const std::vector<PreprocessChoice> choices =
      settle_all(detectors, options.preprocess, images, workers, result.warnings);
  const LabelledImages data = with_labels(options, images, detectors.front(), workers, result.warnings);
  result.images = data.images.size();
  result.models = score_all(detectors, choices, data, options, workers, result.warnings);
  for (std::size_t index = 0; index < detectors.size(); ++index)
    result.models[index].bytes = bytes_of(options.models[index]);
  if (detectors.size() > 1 || job) add_times(detectors, data.images, workers, result);
  if (job) {
    std::string page = to_page(result);
    write_output(options.report, page, *job);
  }
  return result;
}

}  // namespace detquant
