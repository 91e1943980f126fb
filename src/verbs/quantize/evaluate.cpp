#include <algorithm>

#include "detector/anatomy.hpp"
#include "diagnose/boxes/label_mistakes.hpp"
#include "diagnose/conversion.hpp"
#include "diagnose/inspect/ports.hpp"
#include "formats/onnx/onnx.hpp"
#include "passes/write_model.hpp"
#include "runtime/qnn.hpp"
#include "runtime/timing.hpp"
#include "verbs/quantize/stages.hpp"

namespace detquant {
namespace {

/// The best of so few is within a few percent of the best of many.
constexpr int timing_rounds = 4;

/// 0 where a CPU timing means nothing: for FP16, for a target with its own compiler, and on a simulator.
double measure_speedup(const Task& task, const Source& source, const Quantized& quantized, const Package& package) {
  const bool is_simulated = task.engine.runtime == Runtime::qnn && simulates_npu;
  const bool is_on_cpu = task.engine.provider.empty() && task.engine.runtime != Runtime::qnn;
  if (is_simulated || (is_on_cpu && (quantized.fp16 || task.target.compiler))) return 0;
  const DetectorModel& detector = source.detector;
  const std::optional<DetectorModel>& packaged = package.detector;
  // A source that is quantized or in FP16 may be far slower on a CPU than its float form, which would flatter ours.
  const Graph& baseline = may_round_otherwise(source.given) ? detector.graph : source.given;
  const Tensors blank = detector.input.blank();
  const Tensors its_blank = packaged ? packaged->input.blank() : blank;
  const Engine& its_engine = packaged ? packaged->engine : task.engine;
  const Graph before = suited_to(task.engine, baseline, blank);
  const Graph after = suited_to(its_engine, packaged ? packaged->source : quantized.attempt.candidate.graph, its_blank);
  const std::vector<double> times =
      best_times({{before, blank, task.engine}, {after, its_blank, its_engine}}, timing_rounds, task.workers);
  return times[0] / times[1];
}

void add_loss(const Task& task, const Source& source, const Graph& with_float_decode, const Package& package,
              QuantizeResult& result) {
  const QuantizeOptions& options = task.options;
  const LossMeter meter(source.detector, source.images.report, source.preprocess(), task.engine, task.workers);
  check_labels_belong(labels_for(options.val, options.labels), source.images.report, meter.reference(),
                      source.detector);
  const Interval points = package.detector ? meter.loss(Predictor(*package.detector)) : meter.loss(with_float_decode);
  result.loss = measure_loss(points, source.images, options.max_drop);
  if (result.training) result.loss->search_images = source.images.search.images.size();
  if (options.keep_decode) result.loss_if_cut = meter.loss(with_float_decode).value;
}

}  // namespace

QuantizeResult evaluate(const Task& task, const Source& source, const Quantized& quantized, const Package& package) {
  const Candidate& candidate = quantized.attempt.candidate;
  const Validation& validation = quantized.attempt.validation;
  const DetectorModel& detector = source.detector;
  QuantizeResult result{
      .output = source.files.model,
      .model = package.bytes,
      .head = detector.head ? std::optional(detector.head->summary) : std::nullopt,
      .preprocess = source.choice,
      .target = task.target.id,
      .passes = candidate.passes,
      .tail_nodes = find_anatomy(source.given).tail_nodes.size(),
      .decode = package.decode,
      .sparse_head = package.has_sparse_head,
      .inputs = package.inputs,
      .outputs = package.outputs,
      .parts = package.chain ? describe_parts(*package.chain) : std::vector<ChainPart>(),
      .calibration_images = source.images.calibration.size(),
      .check_images = source.images.validation.size(),
      .training = quantized.attempt.training,
      .runtime = task.runtime,
      .agreement = validation.agreement,
      .varied_agreement = validation.varied_agreement,
      .keypoint_agreement = validation.keypoint_agreement,
      .mask_agreement = validation.mask_agreement,
      .bf16_agreement = validation.bf16_agreement,
      .agreement_if_cut = quantized.agreement_if_cut,
      .conf = task.options.conf,
      .changes = validation.changes,
      .worst_layers = candidate.worst_layers,
      .halves = quantized.fp16,
      .kept_scales = !quantized.fp16 && has_learned_scales(detector),
      .convolutions = candidate.layers,
      .integer_convolutions = candidate.integer_layers,
      .integer_share = candidate.integer_share,
      .integer_confirmed = quantized.is_confirmed,
      .int16_convolutions = candidate.int16_layers,
      .int16_share = candidate.int16_share,
      .float_layers = candidate.float_layers,
      .size_ratio = static_cast<double>(write_onnx(source.given).size()) / package.size(),
      .warnings = task.warnings,
  };
  if (result.training) result.training->images = source.images.training.size();
  std::ranges::copy(candidate.warnings, std::back_inserter(result.warnings));
  if (!source.images.report.images.empty()) add_loss(task, source, candidate.graph, package, result);
  result.speedup = measure_speedup(task, source, quantized, package);
  return result;
}

}  // namespace detquant
