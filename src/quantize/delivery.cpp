#include "quantize/delivery.hpp"

#include "deploy/attach.hpp"
#include "deploy/tensorrt.hpp"
#include "diagnose/rules.hpp"
#include "formats/model_file.hpp"
#include "formats/onnx.hpp"
#include "quantize/choose_target.hpp"
#include "transform/write_model.hpp"

namespace detquant {

Delivery::Delivery(const QuantizeOptions& options, Detector& detector, Warnings& warnings)
    : options_(options), detector_(detector) {
  if (options.nms)
    check_attachable(detector, *options.nms, {options.conf, options.iou, options.max_det}, target_of(options));
  const EdgeOptions edges{options.full_integer, options.keep_decode, io_type(options), target_of(options)};
  if (edges.full_integer || edges.io != DType::float32) edges_.emplace(detector, edges, warnings);
}

DecodeForm Delivery::decode() const {
  if (options_.keep_decode) return DecodeForm::integer;
  return edges_ && edges_->cuts() ? DecodeForm::cut : DecodeForm::floats;
}

Graph Delivery::finish(Graph graph, const ImageSet& images, const Preprocess& preprocess, const Workers& workers,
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

std::string Delivery::bytes(const Graph& finished, const std::optional<Detector>& reopened, Warnings& warnings) const {
  if (target_of(options_) != Target::litert) return write_onnx(finished);
  return convert_to_tflite(finished, (reopened ? *reopened : detector_).input.blank(), warnings);
}

std::optional<Detector> Delivery::reopen(const Graph& finished) const {
  if (!edges_) return std::nullopt;
  Warnings repeated;
  return make_detector(finished, detector_.input.size, {}, repeated);
}

std::filesystem::path cache_path(const QuantizeOptions& options, const std::filesystem::path& output) {
  const bool wanted = target_of(options) == Target::tensorrt && options.precision == Precision::int8;
  if (!wanted || output.empty() || options.model.bytes || extension_of(options.model.path) != ".onnx") return {};
  return std::filesystem::path(output).replace_extension(".cache");
}

TensorRtBuild plan_engine(const QuantizeOptions& options, const Detector& detector, const Graph& finished,
                          const std::filesystem::path& output, const std::filesystem::path& cache) {
  TensorRtBuild build{broken_tensorrt_rules(finished), trtexec_command(finished, detector.input, output), cache};
  if (cache.empty()) return build;
  build.cache_model = options.model.path;
  build.cache_command = trtexec_command(detector.source, detector.input, build.cache_model, cache);
  return build;
}

}  // namespace detquant
