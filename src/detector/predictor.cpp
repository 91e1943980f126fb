#include "detector/predictor.hpp"

namespace detquant {
namespace {

/// The head's decode as a graph of its own, so that the model runs exactly as it was written.
Graph decode_graph(const Detector& detector, Decoded& decoded) {
  Graph graph{.label = detector.source.label};
  for (const Value& output : detector.graph.outputs)
    graph.inputs.push_back({output.name, detector.shapes.at(output.name).dtype});
  Builder builder(graph);
  decoded = detector.known_head("find its boxes").decode(builder);
  graph.outputs = {{decoded.boxes}, {decoded.scores}};
  builder.finish();
  return graph;
}

}  // namespace

Tensor batch_item(const Tensor& batch, std::size_t index) {
  Shape shape = batch.shape();
  if (shape[0] == 1) return batch;
  shape[0] = 1;
  Tensor item(batch.dtype(), shape);
  const std::size_t size = item.bytes().size();
  std::ranges::copy(batch.bytes().subspan(index * size, size), item.writable_bytes().begin());
  return item;
}

Predictor::Predictor(const Detector& detector, const Graph& graph)
    : input_(detector.input),
      suppression_(detector.known_head("find its boxes").suppression),
      model_(graph),
      decode_(decode_graph(detector, decoded_)) {}

std::vector<Detections> Predictor::detect(std::span<const Image> images, const Preprocess& preprocess,
                                          const DetectionOptions& options) const {
  const Tensors results = decode_.run(model_.run(input_.feed(images, preprocess)));
  std::vector<Detections> detections;
  for (std::size_t index = 0; index < images.size(); ++index) {
    const auto restore = [&](const Box& box) {
      return restore_box(box, {images[index].width, images[index].height}, preprocess);
    };
    detections.push_back(select_detections(batch_item(results.at(decoded_.boxes), index),
                                           batch_item(results.at(decoded_.scores), index), options, suppression_,
                                           restore));
  }
  return detections;
}

std::vector<Detections> Predictor::detect_all(const ImageSet& images, const Preprocess& preprocess,
                                              const DetectionOptions& options, const Workers& workers,
                                              std::string_view stage) const {
  std::vector<Detections> detections(images.size());
  workers.for_each(stage, input_.batches(images), [&](std::size_t batch) {
    std::ranges::move(detect(input_.load_batch(images, batch), preprocess, options), &detections[batch * input_.batch]);
  });
  return detections;
}

}  // namespace detquant
