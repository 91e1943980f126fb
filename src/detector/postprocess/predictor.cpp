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
Session session_showing(const Names& tensors, const Detector& detector, const Graph& graph, Engine engine) {
  const Links links(graph);
  const bool shows = std::ranges::all_of(tensors, [&](const std::string& name) { return links.is_output(name); });
  if (!shows || &graph != &detector.source) engine = engine.for_other_graph();
  Graph shown = shows ? graph : slice(with_tensors(graph, tensors), graph.inputs, tensors);
  shown = suited_to(engine, std::move(shown), detector.input.blank());
  return Session(for_accuracy(std::move(shown), engine), {.engine = engine});
}

std::optional<ExtraReader> extra_reader_for(const Detector& detector) {
  const ExtraDecode& decode = detector.known_head("find its boxes").reading().extras;
  return decode ? std::make_optional<ExtraReader>(detector, decode) : std::nullopt;
}

Names tensors_read(const Postprocessor& postprocessor, const std::optional<ExtraReader>& extras) {
  Names tensors = postprocessor.reads();
  for (const std::string& name : extras ? extras->reads() : Names{}) {
    if (std::ranges::count(tensors, name) == 0) tensors.push_back(name);
  }
  return tensors;
}

}  // namespace

Graph with_tensors(const Graph& graph, const Names& tensors) {
  if (has_all(graph, tensors)) return graph;
  Graph spelt = spell_out(graph);
  if (!has_all(spelt, tensors))
    fail("{}: we cannot separate its candidates from the nodes that choose among them", graph.label);
  return spelt;
}

Predictor::Predictor(const Detector& detector, const Graph& graph, const Engine& engine)
    : input_(detector.input),
      postprocessor_({detector, detector.known_head("find its boxes").reading().decode},
                     detector.known_head("find its boxes").reading().suppression),
      extras_(extra_reader_for(detector)),
      model_(session_showing(tensors_read(postprocessor_, extras_), detector, graph, engine)) {}

std::vector<Detections> Predictor::detect(std::span<const NumberedImage> images, const Preprocess& preprocess,
                                          const DetectionOptions& options) const {
  std::vector<Detections> detections;
  const Tensors tensors = model_.run(input_.feed(images, preprocess));
  const Candidates batch = postprocessor_.decode(tensors);
  const Tensors extras = extras_ ? extras_->decode(tensors) : Tensors{};
  for (std::size_t index = 0; index < images.size(); ++index) {
    const Size size{images[index].width, images[index].height};
    detections.push_back(postprocessor_.select(batch.of_image(index), size, preprocess, options));
    if (extras_) extras_->add_to(detections.back(), extras, index, size, preprocess);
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
