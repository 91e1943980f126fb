#include "detquant/export.hpp"

#include "chain/source.hpp"
#include "core/files.hpp"
#include "deploy/attach.hpp"
#include "deploy/tensorrt.hpp"
#include "deploy/ultralytics.hpp"
#include "detector/input_data.hpp"
#include "detector/known_preprocess.hpp"
#include "detector/load.hpp"
#include "detector/settle.hpp"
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
  const Job job = job_on(options.model, "export", files_read(options.description, options.images), options.run);
  check_output(options.output, model_extensions, job);
  check_attachable(detector, options.nms, options.detection, target);
  const ImageSet images = images_to_try(sources, workers, result.warnings);
  result.preprocess = settle(detector, options.preprocess, images, workers, result.warnings);
  result.head = detector.known_head("attach a decode to it").summary;
  const bool is_guess = result.preprocess.source == "family";
  if (options.preprocess_inside && is_guess &&
      known_preprocess(detector, options.preprocess).possible_scalings.size() > 1) {
    fail(
        "{}: nothing says how its input is scaled, so --preprocess would build a guess into it. Pass --images, or "
        "--mean and --std",
        detector.source.label);
  }

  Graph graph = attach_outputs(detector, detector.source, options.nms, options.detection, result.warnings, target);
  warn_of_shared_scale(graph, result.warnings);
  Preprocess left_to_do = result.preprocess.preprocess;
  if (options.preprocess_inside) left_to_do = attach_scaling(graph, detector.input, left_to_do, target);
  // A stored guess would spare later runs the trial that could correct it.
  const bool is_settled = !is_guess || options.preprocess_inside;
  detector.describe_in(graph, is_settled ? std::optional(left_to_do) : std::nullopt, options.nms != Nms::none);

  ImageInput input = find_image_input(graph, std::nullopt, {}, result.warnings);
  if (target == Target::litert) suit_to_ultralytics(graph, input.size, result.warnings);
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
  write_output(result.output, result.model, job);
  return result;
}

}  // namespace detquant
