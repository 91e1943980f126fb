#include "quantize/delivery.hpp"

#include "deploy/attach.hpp"
#include "deploy/tensorrt.hpp"
#include "deploy/ultralytics.hpp"
#include "detector/anatomy.hpp"
#include "detector/input_data.hpp"
#include "diagnose/ports.hpp"
#include "diagnose/rules.hpp"
#include "formats/model_file.hpp"
#include "formats/onnx.hpp"
#include "graph/edit.hpp"
#include "quantize/choose_target.hpp"
#include "runtime/session.hpp"
#include "transform/write_model.hpp"

namespace detquant {
namespace {

/// The float model has the operators that the quantized one will have, and the fit takes far longer than this.
void check_operators(const QuantizeOptions& options, const Detector& detector) {
  const Target target = target_of(options);
  if (target == Target::litert && detector.withheld && !options.nms && !options.full_integer)
    fail("{}: we cannot convert {} to TFLite's builtin operators", detector.source.label, detector.withheld->cause);
  // What follows the last layers is replaced under these options.
  const bool keeps_tail = !options.nms && !options.full_integer && io_type(options) == DType::float32;
  const Names ends = find_anatomy(detector.graph).head_inputs;
  if (target == Target::ort || target == Target::tensorrt || ends.empty()) return;
  const Graph kept = keeps_tail ? detector.graph : slice(detector.graph, detector.graph.inputs, ends);
  Warnings said_later;
  if (target == Target::litert) convert_to_tflite(kept, detector.input.blank(), said_later);
  if (engine_for(options).runtime == Runtime::openvino) Session(kept, {.engine = engine_for(options)});
}

}  // namespace

std::size_t Delivered::size() const {
  if (!chain) return bytes.size();
  std::size_t total = 0;
  for (const Part& part : chain->parts) total += part.bytes->size();
  return total;
}

Delivery::Delivery(const QuantizeOptions& options, Detector& detector, const ChainDelivery* chain, Warnings& warnings)
    : options_(options), detector_(detector), chain_(chain) {
  if (options.nms)
    check_attachable(detector, *options.nms, {options.conf, options.iou, options.max_det}, target_of(options));
  const EdgeOptions edges{options.full_integer, options.keep_decode, io_type(options), target_of(options)};
  if (edges.full_integer || edges.io != DType::float32) edges_.emplace(detector, edges, warnings);
  check_operators(options, detector);
}

DecodeForm Delivery::decode() const {
  if (options_.keep_decode) return DecodeForm::integer;
  if (edges_ && edges_->cuts()) return DecodeForm::cut;
  return options_.full_integer ? DecodeForm::integer : DecodeForm::floats;
}

Graph Delivery::with_edges(Graph graph, const ImageSet& images, const Preprocess& preprocess, const Workers& workers,
                           Warnings& warnings) const {
  if (edges_) {
    graph = edges_->apply(std::move(graph), images, preprocess, workers);
  } else if (options_.nms) {
    graph = attach_outputs(detector_, graph, *options_.nms, {options_.conf, options_.iou, options_.max_det}, warnings,
                           target_of(options_));
  } else if (detector_.withheld) {
    graph = reattach(std::move(graph), *detector_.withheld);
    warnings.push_back(fmt::format("{} was kept as it is", detector_.withheld->cause));
  }
  detector_.describe_in(graph, preprocess, options_.nms != Nms::none);
  return graph;
}

Detector Delivery::reopen(const Graph& graph, const Engine& engine) const {
  Warnings repeated;
  Detector made = make_detector(graph, detector_.input.size, {.inputs = options_.description.inputs}, repeated);
  made.engine = engine;
  share_inputs(made, detector_.input.data);
  return made;
}

Delivered Delivery::finish(Graph graph, const ImageSet& images, const Preprocess& preprocess, const Workers& workers,
                           Warnings& warnings) const {
  Delivered made{with_edges(std::move(graph), images, preprocess, workers, warnings)};
  const Engine engine = engine_for(options_);
  if (chain_) {
    std::map<std::string, Coding> codings;
    if (edges_ && io_type(options_) != DType::float32)
      codings = edges_->codings_of(made.graph, ChainDelivery::joint_tensors(made.graph), images, preprocess, workers);
    const Chain& chain = made.chain.emplace(chain_->split(made.graph, detector_, preprocess, codings, warnings));
    made.bytes = chain_yaml(chain);
    made.detector = reopen(merge(chain, Joints::plain, warnings).graph, running_parts(engine, chain));
    describe_edges(made.detector->source, made);
    return made;
  }
  const bool for_litert = target_of(options_) == Target::litert;
  const bool is_changed = for_litert && suit_to_ultralytics(made.graph, detector_.input.size, warnings);
  if (edges_ || (is_changed && !options_.nms)) made.detector = reopen(made.graph, engine);
  const Tensors blank = (made.detector ? *made.detector : detector_).input.blank();
  made.bytes = for_litert ? convert_to_tflite(made.graph, blank, warnings) : write_onnx(made.graph);
  // The conversion moves the input's channels last.
  if (made.detector) describe_edges(for_litert ? read_model({.bytes = made.bytes}) : made.graph, made);
  return made;
}

void Delivery::describe_edges(const Graph& written, Delivered& made) const {
  Warnings repeated;
  const std::optional<Size> size = detector_.input.takes_pixels() ? std::optional(detector_.input.size) : std::nullopt;
  const ImageInput input = find_image_input(written, size, options_.description.inputs, repeated);
  made.inputs = describe_ports(written, written.inputs, &input);
  made.outputs = describe_ports(written, written.outputs, nullptr);
}

std::filesystem::path cache_path(const QuantizeOptions& options, const std::filesystem::path& output) {
  const bool wanted = target_of(options) == Target::tensorrt && options.precision == Precision::int8;
  if (!wanted || output.empty() || options.model.bytes || extension_of(options.model.path) != ".onnx") return {};
  return std::filesystem::path(output).replace_extension(".cache");
}

TensorRtBuild Delivery::plan_engine(const Delivered& delivered, const std::filesystem::path& output,
                                    const std::filesystem::path& cache) const {
  TensorRtBuild build{.cache = cache};
  if (delivered.chain) {
    for (const Part& part : delivered.chain->parts) {
      std::ranges::copy(broken_tensorrt_rules(part.graph), std::back_inserter(build.broken_rules));
      build.command += (build.command.empty() ? "" : " && ") +
                       trtexec_command(part.graph, chain_->blank(part, detector_), part.file);
    }
    return build;
  }
  build.broken_rules = broken_tensorrt_rules(delivered.graph);
  build.command = trtexec_command(delivered.graph, detector_.input.blank(), output);
  if (cache.empty()) return build;
  build.cache_model = options_.model.path;
  build.cache_command = trtexec_command(detector_.source, detector_.input.blank(), build.cache_model, cache);
  return build;
}

}  // namespace detquant
