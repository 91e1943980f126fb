#include "detquant/convert.hpp"

#include "core/files.hpp"
#include "detector/choose_preprocess.hpp"
#include "detector/load.hpp"
#include "detector/metadata.hpp"
#include "diagnose/conversion.hpp"
#include "diagnose/ports.hpp"
#include "diagnose/ranges.hpp"
#include "formats/model_file.hpp"
#include "formats/onnx.hpp"
#include "transform/write_model.hpp"
#include "verbs/checks.hpp"

namespace detquant {
namespace {

bool wants_tflite(const ConvertOptions& options) {
  if (options.output.empty()) return !names_darknet(options.model.path) && !tflite_bytes(options.model);
  if (!names_tflite(options.output) && model_extension(options.output) != ".onnx")
    fail("{}: the output's name must end in .onnx or .tflite", options.output.string());
  return names_tflite(options.output);
}

/// The model as it will be written: with what the user says of it in its metadata, at the size asked for.
Graph described_model(const Detector& opened, const ConvertOptions& options, Warnings& warnings) {
  Graph graph = opened.withheld ? reattach(opened.source, *opened.withheld) : opened.source;
  const DescriptionOptions& said = options.description;
  if (!said.file.empty() || !said.names.empty() || !said.names_file.empty()) {
    const Detector detector = make_detector(graph, options.size, said, warnings);
    const PreprocessChoice choice = choose_preprocess(detector, {}, {}, Workers(), warnings);
    // A stored guess would spare later runs the trial that could correct it.
    detector.describe_in(graph, choice.source == "family" ? std::nullopt : std::optional(choice.preprocess), true);
  }
  if (options.size) {
    Value& image = *std::ranges::find(graph.inputs, opened.input.name, &Value::name);
    const std::size_t rows = opened.input.format.channels_last ? 1 : 2;
    image.shape.value().at(rows) = {options.size->height};
    image.shape.value().at(rows + 1) = {options.size->width};
  }
  store_scales(graph);
  return graph;
}

}  // namespace

ConvertResult convert(const ConvertOptions& options) {
  const Workers workers(options.run);
  ConvertResult result{.output = options.output};
  if (options.run.runtime == Runtime::litert)
    fail("convert picks LiteRT for TFLite files itself; --runtime says what runs ONNX");
  const Graph source = read_model(options.model, {options.raw, options.size});
  check_output(options.output, model_files(options.model, {options.description.file, options.description.names_file}));
  const bool to_tflite = wants_tflite(options);
  Warnings of_size;
  const Detector opened = open_model(source, options.size, options.description, of_size);
  check_given_inputs(options.description.inputs, {&opened, 1});
  // An ONNX file keeps a dynamic size.
  if (to_tflite || opened.withheld) result.warnings = of_size;

  workers.report("Converting", 0, 2);
  const Graph graph = described_model(opened, options, result.warnings);
  if (to_tflite && opened.withheld)
    fail("{}: we cannot convert {} to TFLite's builtin operators", graph.label, opened.withheld->cause);
  result.model = to_tflite ? convert_to_tflite(graph, opened.input.blank(), result.warnings) : write_onnx(graph);
  const ModelSource written{options.output, result.model};
  const Graph made = read_model(written);
  const ImageInput input = find_image_input(made, opened.input.size, options.description.inputs, of_size);
  result.inputs = describe_ports(made, made.inputs, &input);
  result.outputs = describe_ports(made, made.outputs, nullptr);
  warn_of_shared_scale(graph, result.warnings);

  workers.report("Converting", 1, 2);
  const auto runner = [&](const ModelSource& model, const Graph& read, const ImageInput& fed) {
    return Runnable{read, fed, engine_for(model, tflite_bytes(model) ? RunOptions{} : options.run, result.warnings)};
  };
  if (!opened.withheld)
    result.check = check_conversion(runner(options.model, source, opened.input), runner(written, made, input));
  if (result.check && result.check->difference > result.check->limit) {
    result.passed = false;
    result.verdict = "the converted model does not give its source's outputs; `detquant compare` finds where they part";
  }
  if (!result.output.empty()) write_file(result.output, result.model);
  workers.report("Converting", 2, 2);
  return result;
}

}  // namespace detquant
