#include "detquant/quantize.hpp"

#include "core/files.hpp"
#include "deploy/attach.hpp"
#include "detector/anatomy.hpp"
#include "detector/choose_preprocess.hpp"
#include "detector/load.hpp"
#include "diagnose/ranges.hpp"
#include "formats/onnx.hpp"
#include "quantize/image_roles.hpp"
#include "quantize/requantize.hpp"
#include "quantize/rescue.hpp"
#include "runtime/timing.hpp"
#include "verbs/checks.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

constexpr int timing_rounds = 3;
/// With fewer, a bootstrap's interval is itself too uncertain to settle anything.
constexpr std::size_t fewest_conclusive_images = 30;

void check_options(const QuantizeOptions& options) {
  if (options.output.extension() == ".tflite") fail("{}: quantize writes ONNX, not TFLite", options.output.string());
  if (options.limit == 0) fail("--limit must be 1 or more");
  if (!(options.conf > 0 && options.conf < 1)) fail("--conf must be between 0 and 1");
  check_detection_options({options.conf, options.iou, options.max_det});
  if (options.val.empty() != labels_for(options.val, options.labels).empty()) fail("--val and --labels go together");
  if (options.max_drop && options.val.empty()) fail("--max-drop needs labelled images: pass --val and --labels");
  if (options.max_drop && !(*options.max_drop >= 0)) fail("--max-drop must be 0 or more");
  if (options.max_drop && options.effort == Effort::quick) fail("--max-drop searches, which --effort quick does not");
}

fs::path output_path(const QuantizeOptions& options) {
  if (!options.output.empty() || options.model.bytes) return options.output;
  return options.model.path.stem() += ".int8.onnx";
}

void check_outputs(const QuantizeOptions& options, const fs::path& output) {
  for (const fs::path& path : {output, options.save_plan})
    check_output(path, {options.model.path, options.plan, options.labels, options.description.file,
                        options.description.names_file});
  if (is_same_file(output, options.save_plan)) fail("{}: the model and the plan need a file each", output.string());
}

void warn_of_coverage(const Detector& detector, std::set<int> seen, std::set<int> also_seen, Warnings& warnings) {
  seen.merge(also_seen);
  const int classes = detector.classes().count;
  if (!detector.head) {
    warnings.emplace_back(
        "the head is not one that we recognise, so the model was judged by its output tensors, not by detections");
  } else if (seen.empty()) {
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

/// Empty if the model passes.
std::string verdict_on(const Attempt& attempt, const Check& check, const std::optional<MeasuredLoss>& loss) {
  if (check.is_blind())
    return "the model could not be checked: the float model detects nothing in the images kept for that";
  if (!attempt.checked.damage.empty()) return attempt.checked.damage;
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

/// A model whose scores are rounded away is no reference, but it is one without that rounding.
Graph reference_for(const Detector& detector, Warnings& warnings) {
  Warnings shared_scale;
  if (!detector.learned.weights.empty()) warn_of_shared_scale(detector.source, shared_scale);
  if (shared_scale.empty()) return detector.source;
  warnings.push_back(fmt::format(
      "{}: one shared scale destroys its scores, so the result was checked against its weights with float activations",
      detector.source.label));
  return detector.graph;
}

Attempt fit_and_check(const QuantizeOptions& options, const Detector& detector, const ImageRoles& images,
                      const Check& check, const Workers& workers, QuantizeResult& result) {
  const Preprocess& preprocess = result.preprocess.preprocess;
  result.kept_scales = !detector.learned.weights.empty() && !detector.learned.activations.empty();
  const Samples samples = calibration_samples(images.calibration, detector.input, preprocess, options.effort);
  if (result.kept_scales) {
    Attempt attempt{requantize(detector, samples, onnxruntime_target(), options, workers)};
    attempt.checked = check.run(attempt.candidate.graph);
    return attempt;
  }
  Quantizer quantizer(detector, samples, onnxruntime_target(), options, workers);
  warn_of_coverage(detector, quantizer.classes_seen(), check.classes_seen(), result.warnings);
  std::optional<Budget> budget;
  if (options.max_drop)
    budget.emplace(Budget{*options.max_drop, LossMeter(detector, images.search, preprocess, workers)});
  return first_acceptable(quantizer, check, budget);
}

/// The checked graph with the outputs that the user wants, and its description.
Graph finished(const QuantizeOptions& options, const Detector& detector, Graph graph, QuantizeResult& result) {
  if (options.nms) {
    graph =
        attach_outputs(detector, graph, *options.nms, {options.conf, options.iou, options.max_det}, result.warnings);
    Session(graph).run(detector.input.blank());
  } else if (detector.withheld) {
    graph = reattach(std::move(graph), *detector.withheld);
    result.warnings.push_back(fmt::format("{} was kept as it is", detector.withheld->cause));
  }
  detector.describe_in(graph, result.preprocess.preprocess, options.nms != Nms::none);
  return graph;
}

}  // namespace

QuantizeResult quantize(const QuantizeOptions& options) {
  check_options(options);
  const Workers workers(options.run);
  QuantizeResult result{.output = output_path(options), .runtime = runtime_name(), .conf = options.conf};
  Detector detector =
      load_detector(options.model, options.preprocess.size, options.description, options.run, result.warnings);
  check_given_inputs(options.description.inputs, {&detector, 1});
  check_outputs(options, result.output);
  if (options.nms) detector.known_head("attach a decode to it");
  const Graph source = std::exchange(detector.source, reference_for(detector, result.warnings));
  const ImageRoles images = assign_images(options, detector, workers, result.warnings);
  result.preprocess = choose_preprocess(detector, options.preprocess, images.calibration, workers, result.warnings);
  const Preprocess& preprocess = result.preprocess.preprocess;

  const Check check(detector, images.check, preprocess, options.conf, workers);
  const Attempt attempt = fit_and_check(options, detector, images, check, workers, result);
  const Candidate& candidate = attempt.candidate;
  result.model = write_onnx(finished(options, detector, candidate.graph, result));

  if (!images.report.images.empty())
    result.loss = measure_loss(LossMeter(detector, images.report, preprocess, workers).loss(candidate.graph), images,
                               options.max_drop);
  const Tensors blank = detector.input.blank();
  const std::vector<double> times =
      time_in_turns({{source, blank}, {candidate.graph, blank}}, 1, timing_rounds, workers);
  result.speedup = times[0] / times[1];
  result.size_ratio = static_cast<double>(write_onnx(source).size()) / result.model.size();
  result.verdict = verdict_on(attempt, check, result.loss);
  result.passed = result.verdict.empty();
  if (!result.passed && !check.is_blind() && !result.kept_scales && options.effort == Effort::quick)
    result.verdict += ". Ranges alone are not enough for it: try --effort normal";
  if (detector.head) result.head = detector.head->summary;
  result.tail_nodes = find_anatomy(source).tail_nodes.size();
  result.calibration_images = images.calibration.size();
  result.check_images = images.check.size();
  result.agreement = attempt.checked.agreement;
  result.changes = attempt.checked.changes;
  result.worst_layers = candidate.worst_layers;
  result.convolutions = candidate.convolutions;
  result.integer_convolutions = candidate.integer_convolutions;
  result.integer_share = candidate.integer_share;
  std::ranges::copy(candidate.warnings, std::back_inserter(result.warnings));

  if (!options.save_plan.empty()) write_file(options.save_plan, to_yaml(candidate.plan));
  if (!result.output.empty()) write_file(result.output, result.model);
  return result;
}

}  // namespace detquant
