#include "package/packager.hpp"

#include "detector/anatomy.hpp"
#include "detector/preprocess/input_data.hpp"
#include "diagnose/inspect/ports.hpp"
#include "export/attach.hpp"
#include "export/ultralytics.hpp"
#include "formats/model_file.hpp"
#include "formats/onnx/onnx.hpp"
#include "graph/edit.hpp"
#include "passes/write_model.hpp"
#include "targets/choose.hpp"

namespace detquant {
namespace {

/// The float model has the operators that the quantized one will have, and quantizing takes far longer than this.
void check_operators(const QuantizeOptions& options, const DetectorModel& detector) {
  const TargetSpec& target = target_for(options);
  if (target.writes_tflite && detector.withheld && !options.nms && !options.full_integer)
    fail("{}: we cannot convert {} to TFLite's builtin operators", detector.source.label, detector.withheld->cause);
  const Names ends = find_anatomy(detector.graph).head_inputs;
  if (!target.check_operators || ends.empty()) return;
  // What follows the last layers is replaced under these options.
  const bool keeps_tail = !options.nms && !options.full_integer && io_type(options) == DType::float32;
  target.check_operators(keeps_tail ? detector.graph : slice(detector.graph, detector.graph.inputs, ends),
                         detector.input.blank(), engine_for(options));
}

/// RT-DETR's family takes the size that its boxes are scaled to as two int64 numbers. Apps and delegates expect a
/// TFLite detector to take a picture alone. Returns whether there was such an input.
bool fix_size_input(Graph& graph, const ImageInput& image, const QuantizeOptions& options, Warnings& warnings) {
  const auto size = std::ranges::find_if(graph.inputs, [&](const Value& input) {
    return input.dtype == DType::int64 && image.is_constant(input.name) && image.extras.at(input.name).size() == 2 &&
           !options.description.inputs.contains(input.name);
  });
  if (size == graph.inputs.end()) return false;
  warnings.push_back(fmt::format(
      "the input '{}' is fixed in the TFLite file, so boxes are in the pixels of its picture; --input {}=W,H keeps it",
      size->name, size->name));
  graph.constants.emplace(size->name, image.extras.at(size->name));
  graph.inputs.erase(size);
  return true;
}

}  // namespace

std::size_t Package::size() const {
  if (!chain) return bytes.size();
  std::size_t total = 0;
  for (const Part& part : chain->parts) total += part.bytes->size();
  return total;
}

Packager::Packager(const QuantizeOptions& options, DetectorModel& detector, const ChainPackager* chain,
                   Warnings& warnings)
    : options_(options), target_(target_for(options)), detector_(detector), chain_(chain) {
  if (options.nms)
    check_attachable(detector, *options.nms, {options.conf, options.iou, options.max_det}, target_.exporting);
  const EdgeOptions edges{options.full_integer, options.keep_decode, io_type(options), target_.recipe.rules.symmetric,
                          target_.has_channels_last};
  if (edges.full_integer || edges.io != DType::float32) edges_.emplace(detector, edges, warnings);
  check_operators(options, detector);
}

DecodeForm Packager::decode() const {
  if (options_.keep_decode) return DecodeForm::integer;
  if (edges_ && edges_->cuts()) return DecodeForm::cut;
  return options_.full_integer ? DecodeForm::integer : DecodeForm::floats;
}

Graph Packager::with_edges(Graph graph, const ImageSet& images, const Preprocess& preprocess, const Workers& workers,
                           Warnings& warnings) const {
  if (edges_) {
    graph = edges_->apply(std::move(graph), images, preprocess, workers);
  } else if (options_.nms) {
    graph = attach_outputs(detector_, graph, *options_.nms, {options_.conf, options_.iou, options_.max_det}, warnings,
                           target_.exporting);
  } else if (detector_.withheld) {
    graph = reattach(std::move(graph), *detector_.withheld);
    warnings.push_back(fmt::format("{} was kept as it is", detector_.withheld->cause));
  }
  run_passes(graph, target_.packaging_passes, {});
  detector_.describe_in(graph, preprocess, options_.nms != Nms::none);
  return graph;
}

DetectorModel Packager::reopen(const Graph& graph, const Engine& engine) const {
  Warnings repeated;
  DetectorModel reopened =
      make_detector(graph, detector_.input.size, {.inputs = options_.description.inputs}, repeated);
  reopened.engine = engine;
  share_inputs(reopened, detector_.input.data);
  return reopened;
}

Package Packager::finish(Graph graph, const ImageSet& images, const Preprocess& preprocess, const Workers& workers,
                         Warnings& warnings) const {
  Package package{with_edges(std::move(graph), images, preprocess, workers, warnings), decode()};
  const Engine engine = engine_for(options_);
  if (chain_) {
    std::map<std::string, QParams> joint_qparams;
    if (edges_ && io_type(options_) != DType::float32)
      joint_qparams =
          edges_->qparams_for(package.graph, ChainPackager::joint_tensors(package.graph), images, preprocess, workers);
    const Chain& chain =
        package.chain.emplace(chain_->split(package.graph, detector_, preprocess, joint_qparams, warnings));
    package.bytes = chain_yaml(chain);
    package.detector = reopen(merge(chain, Joints::plain, warnings).graph, running_parts(engine, chain));
    describe_edges(package.detector->source, package);
    return package;
  }
  if (options_.nms) {
    package.has_sparse_head = make_head_sparse(detector_, package.graph, *options_.nms,
                                               {options_.conf, options_.iou, options_.max_det}, target_.exporting);
  }
  const bool lost_input = target_.writes_tflite && fix_size_input(package.graph, detector_.input, options_, warnings);
  const bool is_changed = target_.writes_tflite && suit_to_ultralytics(package.graph, detector_.input.size, warnings);
  if (edges_ || ((is_changed || lost_input) && !options_.nms)) package.detector = reopen(package.graph, engine);
  const Tensors blank = (package.detector ? *package.detector : detector_).input.blank();
  package.bytes = target_.writes_tflite ? convert_to_tflite(package.graph, blank, warnings) : write_onnx(package.graph);
  // The conversion moves the input's channels last.
  if (package.detector)
    describe_edges(target_.writes_tflite ? read_model({.bytes = package.bytes}) : package.graph, package);
  return package;
}

void Packager::describe_edges(const Graph& written, Package& package) const {
  Warnings repeated;
  const std::optional<Size> size = detector_.input.takes_pixels() ? std::optional(detector_.input.size) : std::nullopt;
  const ImageInput input = find_image_input(written, size, options_.description.inputs, repeated);
  package.inputs = describe_ports(written, written.inputs, &input);
  package.outputs = describe_ports(written, written.outputs, nullptr);
}

std::vector<ModelFile> Packager::model_files(const Package& package, const std::filesystem::path& output) const {
  if (!package.chain)
    return {{package.graph, (package.detector ? *package.detector : detector_).input.blank(), output}};
  std::vector<ModelFile> files;
  for (const Part& part : package.chain->parts)
    files.push_back({part.graph, chain_->blank(part, detector_), part_file(output, part.name, target_.writes_tflite)});
  return files;
}

}  // namespace detquant
