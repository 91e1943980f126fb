#include "detquant/export.hpp"

#include "chain/source.hpp"
#include "core/files.hpp"
#include "deploy/attach.hpp"
#include "deploy/tensorrt.hpp"
#include "detector/choose_preprocess.hpp"
#include "detector/input_data.hpp"
#include "detector/load.hpp"
#include "diagnose/ports.hpp"
#include "diagnose/ranges.hpp"
#include "diagnose/rules.hpp"
#include "formats/onnx.hpp"
#include "transform/write_model.hpp"
#include "verbs/checks.hpp"

namespace detquant {
namespace {

Target export_target(const ExportOptions& options) {
  const Target target = options.target.value_or(names_tflite(options.output) ? Target::litert : Target::ort);
  if (!options.output.empty() && names_tflite(options.output) != (target == Target::litert))
    fail("{}: a .tflite file goes with --target litert, and an ONNX file with the others", options.output.string());
  return target;
}

}  // namespace

ExportResult export_model(const ExportOptions& options) {
  check_detection_options(options.detection);
  const Target target = export_target(options);
  const Workers workers(options.run);
  ExportResult result{.output = options.output};
  Detector detector =
      load_detector(options.model, options.preprocess.size, options.description, options.run, result.warnings);
  const auto& sources = supply_inputs({&detector, 1}, options.description.inputs, options.images, options.preprocess);
  check_output(options.output, source_files(options.model, files_read(options.description, options.images)));
  check_attachable(detector, options.nms, options.detection, target);
  result.head = detector.head->summary;
  const ImageSet images = images_to_try(sources, workers, result.warnings);
  result.preprocess = choose_preprocess(detector, options.preprocess, images, workers, result.warnings);
  const bool is_guess = result.preprocess.source == "family";

  Graph graph = attach_outputs(detector, detector.source, options.nms, options.detection, result.warnings, target);
  warn_of_shared_scale(graph, result.warnings);
  Preprocess left_to_do = result.preprocess.preprocess;
  if (options.preprocess_inside) left_to_do = attach_scaling(graph, detector.input, left_to_do, target);
  if (options.preprocess_inside && is_guess) {
    result.warnings.emplace_back(
        "the scaling that went into the model was not tried on images: pass some with --images, or give --mean and "
        "--std");
  }
  // A stored guess would spare later runs the trial that could correct it.
  const bool is_settled = !is_guess || options.preprocess_inside;
  detector.describe_in(graph, is_settled ? std::optional(left_to_do) : std::nullopt, options.nms != Nms::none);

  ImageInput input = find_image_input(graph, std::nullopt, {}, result.warnings);
  result.model =
      target == Target::litert ? convert_to_tflite(graph, input.blank(), result.warnings) : write_onnx(graph);
  if (target == Target::litert) {  // The conversion changes the input's layout.
    graph = read_model({result.output, result.model});
    input = find_image_input(graph, std::nullopt, {}, result.warnings);
  }
  if (target == Target::tensorrt) {
    warn_of_tensorrt_rules(graph, result.warnings);
    result.command = trtexec_command(graph, input.blank(), result.output);
  }
  result.inputs = describe_ports(graph, graph.inputs, &input);
  result.outputs = describe_ports(graph, graph.outputs, nullptr);
  if (!result.output.empty()) write_file(result.output, result.model);
  return result;
}

}  // namespace detquant
