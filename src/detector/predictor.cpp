#include "detector/predictor.hpp"

#include "transform/halves.hpp"
#include "transform/write_model.hpp"

namespace detquant {
namespace {

bool has_all(const Graph& graph, const Names& tensors) {
  const Links links(graph);
  return std::ranges::all_of(tensors, [&](const std::string& name) { return links.producer(name) != nullptr; });
}

/// Runs the graph, with these among its outputs.
Session session_showing(const Names& tensors, const Detector& detector, const Graph& graph, Engine engine) {
  const Links links(graph);
  const bool shows = std::ranges::all_of(tensors, [&](const std::string& name) { return links.is_output(name); });
  if (!shows || &graph != &detector.source) engine = engine.for_other_graph();
  Graph shown = shows ? graph : slice(with_tensors(graph, tensors), graph.inputs, tensors);
  if (engine.runtime == Runtime::litert && !engine.file && !engine.stages)
    shown = suited_to_tflite(shown, detector.input.blank());
  return Session(for_accuracy(std::move(shown), engine), {.engine = engine});
}

}  // namespace

DecodeGraph::DecodeGraph(const Detector& detector, const Decode& decode, std::optional<std::int64_t> limit)
    : graph{.label = detector.source.label} {
  // All are offered, so that the decode's own names differ from the model's.
  for (const auto& [name, type] : detector.shapes) graph.inputs.push_back({name, type.dtype});
  Builder builder(graph);
  Decoder decoder(builder, limit);
  const Decoded decoded = decode(decoder);
  graph.outputs = {{decoded.boxes}, {decoded.scores}};
  if (!decoder.order().empty()) graph.outputs.push_back({decoder.order()});
  builder.finish();
  drop_unread_inputs(graph);
  grids = std::move(decoder.grids);
}

Names DecodeGraph::reads() const {
  Names names;
  for (const Value& input : graph.inputs) names.push_back(input.name);
  return names;
}

Graph with_tensors(const Graph& graph, const Names& tensors) {
  if (has_all(graph, tensors)) return graph;
  Graph spelt = spell_out(graph);
  if (!has_all(spelt, tensors))
    fail("{}: we cannot separate its candidates from the nodes that choose among them", graph.label);
  return spelt;
}

Tensor batch_item(const Tensor& batch, std::size_t index) {
  Shape shape = batch.shape();
  if (shape[0] == 1) return batch;
  shape[0] = 1;
  Tensor item(batch.dtype(), shape);
  const std::size_t size = item.bytes().size();
  std::ranges::copy(batch.bytes().subspan(index * size, size), item.writable_bytes().begin());
  return item;
}

Predictor::Predictor(const Detector& detector, const Graph& graph, const Engine& engine)
    : input_(detector.input),
      suppression_(detector.known_head("find its boxes").reading().suppression),
      decode_(detector, detector.head->reading().decode),
      model_(session_showing(decode_.reads(), detector, graph, engine)),
      decoding_(decode_.graph) {}

std::vector<Detections> Predictor::detect(std::span<const NumberedImage> images, const Preprocess& preprocess,
                                          const DetectionOptions& options) const {
  std::vector<Detections> detections;
  for (const Candidates& found : candidates(images, preprocess)) {
    const Image& image = images[detections.size()];
    detections.push_back(select(found, {image.width, image.height}, preprocess, options));
  }
  return detections;
}

std::vector<Candidates> Predictor::candidates(std::span<const NumberedImage> images,
                                              const Preprocess& preprocess) const {
  Tensors outputs = model_.run(input_.feed(images, preprocess));
  // Inside an FP16 model, the normalised graph's floats are halves.
  for (const Value& read : decode_.graph.inputs) {
    Tensor& tensor = outputs.at(read.name);
    if (tensor.dtype() != read.dtype) tensor = Tensor(tensor.shape(), tensor.floats());
  }
  const Tensors results = decoding_.run(outputs);
  std::vector<Candidates> found;
  for (std::size_t index = 0; index < images.size(); ++index) {
    found.push_back({batch_item(results.at(decode_.graph.outputs[0].name), index),
                     batch_item(results.at(decode_.graph.outputs[1].name), index)});
  }
  return found;
}

Detections Predictor::select(const Candidates& found, Size image, const Preprocess& preprocess,
                             const DetectionOptions& options) const {
  return select_detections(found.boxes, found.scores, options, suppression_,
                           [&](const Box& box) { return restore_box(box, image, preprocess); });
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
