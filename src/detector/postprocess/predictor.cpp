#include "detector/postprocess/predictor.hpp"

#include "passes/storage/fp16.hpp"
#include "passes/write_model.hpp"

namespace detquant {
namespace {

bool has_all(const Graph& graph, const Names& tensors) {
  const Links links(graph);
  return std::ranges::all_of(tensors, [&](const std::string& name) { return links.producer(name) != nullptr; });
}

/// Runs the graph, with these among its outputs.
Session session_showing(const Names& tensors, const DetectorModel& detector, const Graph& graph, Engine engine,
                        int threads) {
  const Links links(graph);
  const bool shows = std::ranges::all_of(tensors, [&](const std::string& name) { return links.is_output(name); });
  if (!shows || &graph != &detector.source) engine = engine.for_other_graph();
  Graph shown = shows ? graph : slice(with_tensors(graph, tensors), graph.inputs, tensors);
  shown = suited_to(engine, std::move(shown), detector.input.blank());
  return Session(for_accuracy(std::move(shown), engine), {.engine = engine, .threads = threads});
}

}  // namespace

Graph with_tensors(const Graph& graph, const Names& tensors) {
  if (has_all(graph, tensors)) return graph;
  Graph spelt = spell_out(graph);
  if (!has_all(spelt, tensors))
    fail("{}: we cannot separate its candidates from the nodes that choose among them", graph.label);
  return spelt;
}

Predictor::Predictor(const DetectorModel& detector, const Graph& graph, const Engine& engine, int threads)
    : input_(detector.input),
      postprocessor_({detector, detector.known_head("find its boxes").reading()},
                     detector.known_head("find its boxes").reading().suppression),
      model_(session_showing(postprocessor_.reads(), detector, graph, engine, threads)) {}

std::vector<Detections> Predictor::detect(std::span<const NumberedImage> images, const Preprocess& preprocess,
                                          const DetectionOptions& options) const {
  std::vector<Detections> detections;
  const std::vector<Candidates> found = candidates(images, preprocess);
  for (std::size_t index = 0; index < images.size(); ++index) {
    const Size size{images[index].width, images[index].height};
    detections.push_back(postprocessor_.select(found[index], size, preprocess, options));
  }
  return detections;
}

std::vector<Candidates> Predictor::candidates(std::span<const NumberedImage> images,
                                              const Preprocess& preprocess) const {
  const Candidates batch = postprocessor_.decode(model_.run(input_.feed(images, preprocess)));
  std::vector<Candidates> found;
  for (std::size_t index = 0; index < images.size(); ++index) found.push_back(batch.of_image(index));
  return found;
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
