#include "detquant/quantize.hpp"

#include "chain/source.hpp"
#include "core/files.hpp"
#include "deploy/tensorrt.hpp"
#include "detector/anatomy.hpp"
#include "detector/input_data.hpp"
#include "detector/settle.hpp"
#include "diagnose/label_mistakes.hpp"
#include "diagnose/ranges.hpp"
#include "formats/onnx.hpp"
#include "graph/operators.hpp"
#include "quantize/choose_target.hpp"
#include "quantize/delivery.hpp"
#include "quantize/halves.hpp"
#include "quantize/requantize.hpp"
#include "quantize/verdict.hpp"
#include "runtime/timing.hpp"
#include "verbs/checks.hpp"
#include "verbs/compare.hpp"
#include "verbs/quantize_files.hpp"
#include "verbs/slice.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

/// The best of so few is within a few percent of the best of many.
constexpr int timing_rounds = 4;

void check_options(const QuantizeOptions& options) {
  if (options.precision == Precision::fp16) check_half_options(options);
  check_target_options(options);
  if (options.limit == 0) fail("--limit must be 1 or more");
  if (!(options.conf > 0 && options.conf < 1)) fail("--conf must be between 0 and 1");
  check_detection_options({options.conf, options.iou, options.max_det});
  if (options.val.empty() != labels_for(options.val, options.labels).empty()) fail("--val and --labels go together");
  if (options.max_drop && options.val.empty()) fail("--max-drop needs labelled images: pass --val and --labels");
  if (options.max_drop && !(*options.max_drop >= 0)) fail("--max-drop must be 0 or more");
  if (options.max_drop && options.effort == Effort::quick) fail("--max-drop searches, which --effort quick does not");
}

/// `stem` is the name of what is quantized.
fs::path output_path(const QuantizeOptions& options, fs::path stem, bool as_chain) {
  if (!options.output.empty() || options.model.bytes) return options.output;
  stem += options.precision == Precision::fp16 ? ".fp16" : ".int8";
  return stem += as_chain ? ".yaml" : target_of(options) == Target::litert ? ".tflite" : ".onnx";
}

Job job_of(const QuantizeOptions& options) {
  const std::vector<fs::path> others = files_read({}, options.val, {options.plan, options.labels});
  return job_on(options.model, "quantize", files_read(options.description, options.images, others), options.run);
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
  const Samples samples =
      calibration_samples(images.calibration, detector.input, preprocess, methods_for(options.effort, options.without));
  const auto checked = [&](Candidate candidate) {
    const Checked outcome = check.run(candidate.graph);
    return Attempt{std::move(candidate), outcome};
  };
  if (options.precision == Precision::fp16)
    return checked(to_half_precision(detector, samples, options.keep_float, workers, result.halves.emplace()));
  TargetRules target = rules_for(options, detector.input, preprocess);
  target.rounds_tail = result.decode == DecodeForm::integer && !options.keep_decode;
  result.integer_confirmed = target.integer_layers != nullptr;
  result.kept_scales = !detector.learned.weights.empty() && !detector.learned.activations.empty();
  if (result.kept_scales) return checked(requantize(detector, samples, target, options, workers));
  Quantizer quantizer(detector, samples, target, options, workers);
  warn_of_coverage(detector, quantizer.classes_seen(), check.classes_seen(), result.warnings);
  std::optional<Budget> budget;
  if (options.max_drop) {
    budget.emplace(
        Budget{*options.max_drop, LossMeter(detector, images.search, preprocess, engine_for(options), workers)});
    check_labels_belong(labels_for(options.val, options.labels), images.search, budget->meter.reference(), detector);
  }
  return first_acceptable(quantizer, check, budget);
}

/// A source that is quantized or in FP16 may be far slower on a CPU than its float form, which would flatter ours.
bool is_plain_float(const Graph& graph) {
  return std::ranges::none_of(graph.nodes, converts_codes) &&
         std::ranges::none_of(graph.constants,
                              [](const auto& entry) { return entry.second.dtype() == DType::float16; });
}

/// The figures that come from running the finished model. `made` is that model, if its outputs are not the source's.
void measure(const QuantizeOptions& options, const Detector& detector, const Graph& source, const Graph& fitted,
             const std::optional<Detector>& made, const ImageRoles& images, const Workers& workers,
             QuantizeResult& result) {
  const Engine engine = engine_for(options);
  const Detector& reader = made ? *made : detector;
  const Graph& graph = made ? made->source : fitted;
  if (!images.report.images.empty()) {
    const LossMeter meter(detector, images.report, result.preprocess.preprocess, engine, workers);
    check_labels_belong(labels_for(options.val, options.labels), images.report, meter.reference(), detector);
    result.loss = measure_loss(made ? meter.loss(Predictor(*made)) : meter.loss(fitted), images, options.max_drop);
    if (options.keep_decode) result.loss_if_cut = meter.loss(fitted).value;
  }
  // A CPU says nothing of the speed of FP16, or of a GPU's.
  if (result.halves || (result.target == Target::tensorrt && engine.provider.empty())) return;
  const std::vector<double> times =
      best_times({{is_plain_float(source) ? source : detector.graph, detector.input.blank(), engine},
                  {graph, reader.input.blank(), made ? made->engine : engine}},
                 timing_rounds, workers);
  result.speedup = times[0] / times[1];
}

void summarise(const Attempt& attempt, const ImageRoles& images, QuantizeResult& result) {
  const Candidate& candidate = attempt.candidate;
  result.calibration_images = images.calibration.size();
  result.check_images = images.check.size();
  result.agreement = attempt.checked.agreement;
  result.varied_agreement = attempt.checked.varied_agreement;
  result.changes = attempt.checked.changes;
  result.worst_layers = candidate.worst_layers;
  result.convolutions = candidate.convolutions;
  result.integer_convolutions = candidate.integer_convolutions;
  result.integer_share = candidate.integer_share;
  std::ranges::copy(candidate.warnings, std::back_inserter(result.warnings));
}

void describe(const Delivered& delivered, QuantizeResult& result) {
  result.model = delivered.bytes;
  if (delivered.chain) result.parts = describe_parts(*delivered.chain);
  result.inputs = delivered.inputs;
  result.outputs = delivered.outputs;
}

QuantizeResult quantize_whole(const QuantizeOptions& options, const Job& job, Warnings warnings) {
  const Workers workers(options.run);
  QuantizeResult result{.output = output_path(options, options.model.path.stem(), is_chain(options.model)),
                        .target = target_of(options),
                        .runtime = checking_runtime(options),
                        .conf = options.conf,
                        .warnings = std::move(warnings)};
  std::optional<ChainDelivery> chain;
  if (names_chain(result.output)) chain.emplace(options, result.output, result.warnings);
  const std::optional<Size> size = options.preprocess.size;
  Detector detector =
      make_detector(chain ? chain->graph() : read_source(options.model, {.size = size}, result.warnings), size,
                    options.description, result.warnings);
  const auto& sources = supply_inputs({&detector, 1}, options.description.inputs, options.images, options.preprocess);
  QuantizeFiles files{result.output, options.save_plan, options.report,
                      detector.learned.weights.empty() ? cache_path(options, result.output) : fs::path(),
                      chain ? chain->part_files() : std::vector<fs::path>{}};
  files.check(job);
  ImagePool pool = gather_images(options, sources, result.warnings);
  result.preprocess = settle(detector, options.preprocess, pool.to_try(workers), workers, result.warnings);
  const ImageRoles images = assign_images(options, std::move(pool), detector, workers, result.warnings);
  const Graph source = std::exchange(detector.source, reference_for(detector, result.warnings));
  const Delivery delivery(options, detector, chain ? &*chain : nullptr, result.warnings);
  result.decode = delivery.decode();
  const Preprocess& preprocess = result.preprocess.preprocess;

  const Check check(detector, images.check, preprocess, options.conf, engine_for(options), workers);
  Attempt attempt = fit_and_check(options, detector, images, check, workers, result);
  const Candidate& candidate = attempt.candidate;
  const Delivered made = delivery.finish(candidate.graph, images.calibration, preprocess, workers, result.warnings);
  describe(made, result);
  if (options.keep_decode) result.agreement_if_cut = attempt.checked.agreement;
  if (made.detector) attempt.checked = check.run(*made.detector, attempt.checked);
  measure(options, detector, source, candidate.graph, made.detector, images, workers, result);
  summarise(attempt, images, result);
  if (detector.head) result.head = detector.head->summary;
  result.tail_nodes = find_anatomy(source).tail_nodes.size();
  result.size_ratio = static_cast<double>(write_onnx(source).size()) / made.size();
  if (result.target == Target::tensorrt) result.tensorrt = delivery.plan_engine(made, files.model, files.cache);
  result.verdict = verdict_on(attempt, check, options, result);
  result.passed = result.verdict.empty();
  if (would_replace_sound_model(files.model, result.passed)) {
    files.set_aside(job, result);
    if (result.tensorrt) result.tensorrt = delivery.plan_engine(made, files.model, files.cache);
  }

  const std::string cache = files.cache.empty() ? "" : calibration_cache(source, candidate.clipping);
  Draft draft;
  const ModelSource written = files.write(made, to_yaml(candidate.plan), cache, job, draft, result);
  if (!files.report.empty())
    draft.write(files.report,
                stamped(quantize_report(options, result, written, images.check, detector.input.data), job.stamp));
  draft.commit();
  return result;
}

}  // namespace

QuantizeResult quantize(const QuantizeOptions& options) {
  check_options(options);
  const Job job = job_of(options);
  if (options.from.empty() && options.to.empty()) return quantize_whole(options, job, {});
  const fs::path output = output_path(options, options.model.path.stem() += ".slice", false);
  QuantizeFiles{output, options.save_plan, options.report}.check(job);
  const ScratchFolder features;
  Warnings warnings;
  QuantizeOptions of_part = options_for_part(options, features.path(), warnings);
  of_part.output = output;
  return quantize_whole(of_part, job, warnings);
}

}  // namespace detquant
