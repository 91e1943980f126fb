#include "detquant/convert.hpp"

#include "adapt/resize.hpp"
#include "chain/source.hpp"
#include "core/files.hpp"
#include "detector/description/metadata.hpp"
#include "detector/load.hpp"
#include "detector/preprocess/input_data.hpp"
#include "detector/settle.hpp"
#include "diagnose/conversion.hpp"
#include "diagnose/inspect/ports.hpp"
#include "diagnose/inspect/ranges.hpp"
#include "export/ultralytics.hpp"
#include "formats/onnx/onnx.hpp"
#include "passes/write_model.hpp"
#include "verbs/checks.hpp"

namespace detquant {
namespace {

bool wants_tflite(const ConvertOptions& options) {
  if (options.output.empty())
    return !names_darknet(options.model.path) && !is_chain(options.model) && !tflite_bytes(options.model);
  if (!names_tflite(options.output) && extension_of(options.output) != ".onnx")
    fail("{}: the output's name must end in .onnx or .tflite", options.output.string());
  return names_tflite(options.output);
}

bool is_described(const DescriptionOptions& said) {
  return !said.file.empty() || !said.names.empty() || !said.names_file.empty();
}

/// If the model takes images: learns how it is read and fed, and puts what the user says of it into `graph`.
std::optional<DetectorModel> study(Runnable& source, Graph& graph, const ConvertOptions& options,
                                   const ImageSet& images, const Workers& workers, Warnings& shown) {
  const bool described = is_described(options.description);
  if (!takes_image(graph) && !options.size && !described && options.description.inputs.empty()) return std::nullopt;
  Warnings hidden;  // Mostly of things that a conversion does not depend on.
  Warnings& warnings = described ? shown : hidden;
  DetectorModel detector = make_detector(graph, options.size, options.description, warnings);
  check_given_inputs(options.description.inputs, {&detector, 1});
  const PreprocessChoice choice = settle(detector, {}, images, workers, warnings);
  detector.engine = source.engine;
  source.input = detector.input;
  source.preprocess = choice.preprocess;
  // A stored guess would spare later runs the trial that could correct it.
  if (described)
    detector.describe_in(graph, choice.source == "family" ? std::nullopt : std::optional(choice.preprocess), true);
  if (options.size) declare_size(graph, detector.input);
  return detector;
}

/// Fails on what the format cannot hold, and warns of what may surprise.
void check_convertible(const Graph& graph, const std::optional<DetectorModel>& detector, bool to_tflite,
                       Warnings& warnings) {
  if (detector && detector->withheld) {
    const std::string& cause = detector->withheld->cause;
    if (to_tflite) fail("{}: we cannot convert {} to TFLite's builtin operators", graph.label, cause);
    warnings.push_back(fmt::format("{}: it was not checked, since {} cannot run here", graph.label, cause));
  }
  if (to_tflite && !std::ranges::all_of(graph.inputs, &Value::is_static))
    warnings.push_back(fmt::format(
        "{}: its inputs were dynamic, and now have the shapes shown; --size picks another size", graph.label));
  warn_of_shared_scale(graph, warnings);
  const bool is_normalised = detector && detector->head && detector->head->summary.normalised == true;
  if (!to_tflite && is_normalised && is_ultralytics_export(graph))
    warnings.emplace_back("its coordinates stay in 0..1, and Ultralytics takes those of an ONNX file for pixels");
}

/// Small differences in every output can still add up to other detections. Returns what is wrong, if anything.
std::string compare_detections(const DetectorModel& source, const Runnable& converted, const ImageSet& images,
                               const ConvertOptions& options, const Workers& workers, ConvertResult& result) {
  Warnings said_already;
  DetectorModel reopened =
      make_detector(converted.graph, source.input.size, {.inputs = options.description.inputs}, said_already);
  reopened.engine = converted.engine;
  read_like(reopened, source);
  const DetectionCheck check = check_detections(source, reopened, converted.preprocess, images, workers);
  result.check->agreement = check.agreement;
  if (!check.agreement) {
    result.warnings.emplace_back(
        "the source detects too little in these pictures for detections to be compared; pass photos with --images");
  }
  return check.damage;
}

Engine checking_engine(const ModelSource& model, const RunOptions& run, Warnings& warnings) {
  return engine_for(model, tflite_bytes(model) ? RunOptions{} : run, warnings);
}

/// Reads the converted model back, describes it, and compares it with its source.
void validate_conversion(const Runnable& source, const std::optional<DetectorModel>& detector, const ImageSet& images,
                         const ConvertOptions& options, const Workers& workers, ConvertResult& result) {
  const ModelSource written{options.output, result.model};
  const Graph graph = read_model(written);
  Runnable converted{graph, {}, source.preprocess, checking_engine(written, options.run, result.warnings)};
  Warnings hidden;
  if (source.input) converted.input = find_image_input(graph, source.input->size, options.description.inputs, hidden);
  result.inputs = describe_ports(graph, graph.inputs, converted.input ? &*converted.input : nullptr);
  result.outputs = describe_ports(graph, graph.outputs, nullptr);
  if (detector && detector->withheld) return;
  result.check = check_conversion(source, converted);
  if (result.check->difference > result.check->limit) {
    result.verdict = "the converted model does not give its source's outputs";
  } else if (detector && detector->head && (!images.empty() || may_round_otherwise(source.graph))) {
    result.verdict = compare_detections(*detector, converted, images, options, workers, result);
  }
  result.passed = result.verdict.empty();
  if (!result.passed) result.verdict += "; `detquant compare` finds where they part";
}

}  // namespace

ConvertResult convert(const ConvertOptions& options) {
  if (options.run.runtime == Runtime::litert)
    fail("convert checks TFLite files on LiteRT by itself; its --runtime says what runs ONNX");
  const Workers workers(options.run);
  ConvertResult result{.output = options.output};
  Graph original = read_source(options.model, {options.raw, options.size}, result.warnings);
  const bool is_resized = resize_if_fixed(original, options.size, options.description);
  Job job = job_on(options.model, "convert", files_read(options.description, options.images), options.run);
  check_output(options.output, model_extensions, job);
  const bool to_tflite = wants_tflite(options);
  const ImageSet images = images_to_try(options.images, workers, result.warnings);

  workers.report("Converting", 0, 2);
  Graph graph = original;
  Runnable source{.graph = original, .engine = checking_engine(options.model, options.run, result.warnings)};
  if (is_resized) source.engine = source.engine.for_other_graph();
  const std::optional<DetectorModel> detector = study(source, graph, options, images, workers, result.warnings);
  check_convertible(graph, detector, to_tflite, result.warnings);
  store_scales(graph);
  if (to_tflite && detector && suit_to_ultralytics(graph, detector->input.size, result.warnings)) {
    original = graph;  // So that the outputs that are compared mean the same.
    source.engine = source.engine.for_other_graph();
  }
  result.model = to_tflite ? convert_to_tflite(graph, source.made_up_inputs(), result.warnings) : write_onnx(graph);

  workers.report("Converting", 1, 2);
  validate_conversion(source, detector, images, options, workers, result);
  job.stamp.passed = result.passed;
  if (would_replace_sound_model(result.output, result.passed)) {
    result.warnings.push_back(fmt::format("{} passed its check, and was left as it is", result.output.string()));
    result.output = name_for_failed(result.output);
  }
  write_output(result.output, result.model, job);
  workers.report("Converting", 2, 2);
  return result;
}

}  // namespace detquant
