#include "detector/postprocess/postprocessor.hpp"

#include <algorithm>
#include <span>

#include "data/images/prepare.hpp"
#include "detector/postprocess/extras.hpp"
#include "runtime/trace.hpp"

namespace detquant {

DecodeGraph::DecodeGraph(const DetectorModel& detector, const Decode& decode, std::optional<std::int64_t> limit)
    : DecodeGraph(detector, Reading{decode}, limit) {}

DecodeGraph::DecodeGraph(const DetectorModel& detector, const Reading& reading, std::optional<std::int64_t> limit)
    : graph{.label = detector.source.label} {
  // Every tensor of the model starts as an input, so that the builder picks no name that the model has.
  for (const auto& [name, type] : detector.shapes) graph.inputs.push_back({name, type.dtype});
  Builder builder(graph);
  Decoder decoder(builder, limit);
  const Decoded decoded = reading.decode(decoder);
  graph.outputs = {{decoded.boxes}, {decoded.scores}};
  if (!decoder.order().empty()) graph.outputs.push_back({decoder.order()});
  if (reading.extras) extras = reading.extras(decoder);
  for (const auto& [kind, name] : extras) graph.outputs.push_back({name});
  builder.finish();
  drop_unread_inputs(graph);
  grids = std::move(decoder.grids);
}

Names DecodeGraph::reads() const {
  Names names;
  for (const Value& input : graph.inputs) names.push_back(input.name);
  return names;
}

std::map<Extra, Shape> DecodeGraph::extra_shapes(const DetectorModel& detector) const {
  if (extras.empty()) return {};
  Tensors zeros;
  for (const Value& input : graph.inputs) zeros[input.name] = Tensor(input.dtype, detector.shapes.at(input.name).shape);
  const Tensors results = run_once(graph, zeros);
  std::map<Extra, Shape> shapes;
  for (const auto& [kind, name] : extras) shapes[kind] = results.at(name).shape();
  return shapes;
}

Candidates Candidates::of_image(std::size_t index) const {
  const auto item_of = [&](const Tensor& batch) {
    Shape shape = batch.shape();
    if (shape[0] == 1) return batch;
    shape[0] = 1;
    Tensor item(batch.dtype(), shape);
    const std::size_t size = item.bytes().size();
    std::ranges::copy(batch.bytes().subspan(index * size, size), item.writable_bytes().begin());
    return item;
  };
  Candidates own{item_of(boxes), item_of(scores)};
  for (const auto& [kind, values] : extras) own.extras[kind] = item_of(values);
  return own;
}

Postprocessor::Postprocessor(DecodeGraph decode, Suppression suppression, const SessionOptions& options)
    : decode_(std::move(decode)), suppression_(suppression), session_(decode_.graph, options) {}

Candidates Postprocessor::decode(Tensors tensors) const {
  const Graph& graph = decode_.graph;
  // An FP16 model gives FP16 where the normalised graph has floats, and some dumps do not say their types.
  for (const Value& input : graph.inputs) {
    Tensor& tensor = tensors.at(input.name);
    if (tensor.dtype() == input.dtype) continue;
    tensor = input.dtype == DType::float32 ? Tensor(tensor.shape(), tensor.floats())
                                           : cast_to(input.dtype, tensor, graph.label);
  }
  const Tensors results = session_.run(tensors);
  Candidates found{results.at(graph.outputs[0].name), results.at(graph.outputs[1].name)};
  NameSet taken;
  for (const auto& [kind, name] : decode_.extras) found.extras[kind] = results.at(*taken.insert(name).first);
  for (const Value& output : std::span(graph.outputs).subspan(2)) {
    if (!taken.contains(output.name)) found.others.push_back(results.at(output.name));
  }
  return found;
}

Detections Postprocessor::select(const Candidates& found, Size image, const Preprocess& preprocess,
                                 const DetectionOptions& options) const {
  const ExtraReader extras(found.extras, image, preprocess);
  Detections kept = select_detections(
      found.boxes, found.scores, options, suppression_,
      [&](const Box& box) { return restore_box(box, image, preprocess); },
      [&](std::size_t row) { return extras.oriented_box(row); });
  for (Detection& detection : kept) extras.complete(detection);
  return kept;
}

}  // namespace detquant
