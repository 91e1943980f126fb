#include "detquant/export.hpp"

#include "adapt/classes.hpp"
#include "adapt/resize.hpp"
#include "chain/source.hpp"
#include "detector/preprocess/input_data.hpp"
#include "detector/preprocess/known_preprocess.hpp"
#include "detector/settle.hpp"
#include "diagnose/inspect/ports.hpp"
#include "diagnose/inspect/ranges.hpp"
#include "export/attach.hpp"
#include "export/ultralytics.hpp"
#include "formats/model_file.hpp"
#include "formats/onnx/onnx.hpp"
#include "graph/operators.hpp"
#include "passes/write_model.hpp"
#include "targets/target.hpp"
#include "verbs/checks.hpp"

namespace detquant {
namespace {

const TargetSpec& export_target(const ExportOptions& options) {
  const TargetSpec& target = target_for(options.target, options.output, options.tensorrt_version);
  if (!options.output.empty() && names_tflite(options.output) != target.writes_tflite)
    fail("{}: a .tflite file goes with --target {}, and an ONNX file with the others", options.output.string(),
         target_for({}, "a.tflite").name());
  return target;
}

/// Their filters go too, unless the model would lose its precision or cannot be cut so.
void keep_classes(DetectorModel& detector, const ExportOptions& options) {
  const Ints kept = find_classes(detector, options.classes);
  if (has_fp16(detector.source) || std::ranges::any_of(detector.source.nodes, is_qdq))
    return decode_only_classes(detector, kept);
  try {
    detector = with_classes(detector, kept, options.description);
  } catch (const Error&) {
    decode_only_classes(detector, kept);
  }
}

/// The model with the decode and NMS, and with the scaling if that is asked for.
Graph with_attachments(const ExportOptions& options, const DetectorModel& detector, const PreprocessChoice& choice,
                       const ExportRules& rules, Warnings& warnings) {
  const bool is_guess = choice.source == "family";
  if (options.preprocess_inside && is_guess &&
      known_preprocess(detector, options.preprocess).possible_scalings.size() > 1) {
    fail(
        "{}: nothing says how its input is scaled, so --preprocess would build a guess into it. Pass --images, or "
        "--mean and --std",
        detector.source.label);
  }
  Graph graph = attach_outputs(detector, detector.source, options.nms, options.detection, warnings, rules);
  warn_of_shared_scale(graph, warnings);
  const Preprocess left_to_do =
      options.preprocess_inside ? attach_scaling(graph, detector.input, choice.preprocess, rules) : choice.preprocess;
  // A stored guess would spare later runs the trial that could correct it.
  const bool is_settled = !is_guess || options.preprocess_inside;
  detector.describe_in(graph, is_settled ? std::optional(left_to_do) : std::nullopt, options.nms != Nms::none);
  return graph;
}

/// Has the target's compiler try the model, and says how to build it. Returns the engine, if one was wanted and built.
std::string compile_export(const Compiler& compiler, const ModelFile& model, const Companions& companions,
                           ExportResult& result) {
  compiler.warn_of_rules(model.graph, result.warnings);
  Compiled compiled = compiler.compile({model}, companions);
  compiler.describe({model}, model, companions, compiled);
  result.tensorrt = compiled.tensorrt;
  result.qnn = compiled.qnn;
  if (result.tensorrt) result.command = result.tensorrt->command;
  const std::string& refusal = result.tensorrt ? result.tensorrt->refusal : result.qnn->refusal;
  if (!refusal.empty() && !companions.engine.empty()) fail("{}: {}", model.graph.label, compiled.refusal);
  if (!refusal.empty()) result.warnings.push_back(fmt::format("{}: {}", model.graph.label, compiled.refusal));
  return compiled.engine;
}

/// Gives the result the file's bytes, and says what is in them. Returns the engine, if one is wanted.
std::string serialise_for(const TargetSpec& target, Graph graph, const Companions& companions, ExportResult& result) {
  run_passes(graph, target.packaging_passes, {});
  ImageInput input = find_image_input(graph, std::nullopt, {}, result.warnings);
  if (target.writes_tflite) {
    suit_to_ultralytics(graph, input.size, result.warnings);
    result.model = convert_to_tflite(graph, input.blank(), result.warnings);
    // The conversion changes the input's layout.
    graph = read_model({result.output, result.model});
    input = find_image_input(graph, std::nullopt, {}, result.warnings);
  } else {
    result.model = write_onnx(graph);
  }
  result.inputs = describe_ports(graph, graph.inputs, &input);
  result.outputs = describe_ports(graph, graph.outputs, nullptr);
  if (!target.compiler) return {};
  return compile_export(*target.compiler, {graph, input.blank(), model_beside(result.output)}, companions, result);
}

}  // namespace

ExportResult export_model(const ExportOptions& options) {
  check_detection_options(options.detection);
  const TargetSpec& target = export_target(options);
  const Workers workers(options.run);
  ExportResult result{.output = options.output};
  DetectorModel detector =
      load_resized(options.model, options.preprocess.size, options.description, options.run, result.warnings);
  const auto& sources = supply_inputs({&detector, 1}, options.description.inputs, options.images, options.preprocess);
  const Job job = job_on(options.model, "export", files_read(options.description, options.images), options.run);
  const std::filesystem::path model = model_beside(options.output);
  Companions companions;
  if (names_engine(options.output)) target.compiler->check_engine(companions.engine = options.output);
  check_output(model, model_extensions, job);
  check_companion(companions.engine, model, job);
  check_attachable(detector, options.nms, options.detection, target.exporting);
  const ImageSet images = images_to_try(sources, workers, result.warnings);
  result.preprocess = settle(detector, options.preprocess, images, workers, result.warnings);
  detector.known_head("attach a decode to it");
  if (!options.classes.empty()) keep_classes(detector, options);
  result.head = detector.head->summary;
  Graph graph = with_attachments(options, detector, result.preprocess, target.exporting, result.warnings);
  result.sparse_head = make_head_sparse(detector, graph, options.nms, options.detection, target.exporting);
  const std::string engine = serialise_for(target, std::move(graph), companions, result);
  write_output(model, result.model, job, {companions.engine, engine});
  return result;
}

}  // namespace detquant
