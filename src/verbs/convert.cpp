#include "detquant/convert.hpp"

#include "chain/source.hpp"
#include "core/files.hpp"
#include "detector/choose_preprocess.hpp"
#include "detector/input_data.hpp"
#include "detector/load.hpp"
#include "detector/metadata.hpp"
#include "diagnose/conversion.hpp"
#include "diagnose/ports.hpp"
#include "diagnose/ranges.hpp"
#include "formats/onnx.hpp"
#include "transform/write_model.hpp"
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

/// Learns how the model is fed, and puts what the user says of it into `graph`. Returns what in it cannot run here.
std::optional<Withheld> study(Runnable& source, Graph& graph, const ConvertOptions& options, Warnings& warnings) {
  const Detector detector = make_detector(source.graph, options.size, options.description, warnings);
  check_given_inputs(options.description.inputs, {&detector, 1});
  const PreprocessChoice choice = choose_preprocess(detector, {}, {}, Workers(), warnings);
  source.input = detector.input;
  source.preprocess = choice.preprocess;
  // A stored guess would spare later runs the trial that could correct it.
  if (is_described(options.description))
    detector.describe_in(graph, choice.source == "family" ? std::nullopt : std::optional(choice.preprocess), true);
  if (options.size) declare_size(graph, detector.input);
  return detector.withheld;
}

Engine checking_engine(const ModelSource& model, const RunOptions& run, Warnings& warnings) {
  return engine_for(model, tflite_bytes(model) ? RunOptions{} : run, warnings);
}

}  // namespace

ConvertResult convert(const ConvertOptions& options) {
  if (options.run.runtime == Runtime::litert)
    fail("convert checks TFLite files on LiteRT by itself; its --runtime says what runs ONNX");
  const Workers workers(options.run);
  ConvertResult result{.output = options.output};
  const Graph original = read_source(options.model, {options.raw, options.size}, result.warnings);
  check_output(options.output, source_files(options.model, files_read(options.description)));
  const bool to_tflite = wants_tflite(options);

  workers.report("Converting", 0, 2);
  Runnable source{.graph = original, .engine = checking_engine(options.model, options.run, result.warnings)};
  Graph graph = original;
  Warnings of_detector;  // Mostly of things that a conversion does not depend on.
  std::optional<Withheld> withheld;
  if (takes_image(original) || options.size || is_described(options.description) || !options.description.inputs.empty())
    withheld = study(source, graph, options, is_described(options.description) ? result.warnings : of_detector);
  if (to_tflite && withheld)
    fail("{}: we cannot convert {} to TFLite's builtin operators", graph.label, withheld->cause);
  if (withheld)
    result.warnings.push_back(
        fmt::format("{}: it was not checked, since {} cannot run here", graph.label, withheld->cause));
  if (to_tflite && !std::ranges::all_of(graph.inputs, &Value::is_static))
    result.warnings.push_back(fmt::format(
        "{}: its inputs were dynamic, and now have the shapes shown; --size picks another size", graph.label));
  warn_of_shared_scale(graph, result.warnings);
  store_scales(graph);
  result.model = to_tflite ? convert_to_tflite(graph, source.made_up_inputs(), result.warnings) : write_onnx(graph);

  workers.report("Converting", 1, 2);
  const ModelSource written{options.output, result.model};
  const Graph made = read_model(written);
  Runnable converted{made, {}, source.preprocess, checking_engine(written, options.run, result.warnings)};
  if (source.input)
    converted.input = find_image_input(made, source.input->size, options.description.inputs, of_detector);
  result.inputs = describe_ports(made, made.inputs, converted.input ? &*converted.input : nullptr);
  result.outputs = describe_ports(made, made.outputs, nullptr);
  if (!withheld) result.check = check_conversion(source, converted);
  result.passed = !result.check || result.check->difference <= result.check->limit;
  if (!result.passed)
    result.verdict = "the converted model does not give its source's outputs; `detquant compare` finds where they part";
  if (!result.output.empty()) write_file(result.output, result.model);
  workers.report("Converting", 2, 2);
  return result;
}

}  // namespace detquant
