#include "execute/probe.hpp"

#include "detector/anatomy.hpp"
#include "execute/seeds.hpp"
#include "runtime/trace.hpp"
#include "transform/halves.hpp"

namespace detquant {

Probe::Probe(Graph graph, const Tensors& sample, const std::optional<Head>& head, const Names& values,
             const Names& gradients) {
  Names starts = find_anatomy(graph).head_inputs;
  if (head) {
    Builder builder(graph);
    // An FP16 output would stop the gradients, so the decode reads what comes before its Cast.
    for (Node& node : graph.nodes) {
      if (casts_to_half(node)) node = {"Identity", node.inputs, node.outputs, {}, node.name};
    }
    Decoder decoder(builder);
    decoded_ = head->candidates.decode(decoder);
    starts = {decoded_->boxes, decoded_->scores};
    graph.outputs.insert(graph.outputs.end(), {{decoded_->boxes}, {decoded_->scores}});
    builder.finish();
  }
  const Shapes shapes = trace_shapes(graph, sample);
  backward_ = make_backward(graph, shapes, starts, gradients);
  NameSet shown(values.begin(), values.end());
  values_session_.emplace(slice(graph, graph.inputs, {shown.begin(), shown.end()}));
  shown.insert(starts.begin(), starts.end());
  shown.insert(backward_.forward_tensors.begin(), backward_.forward_tensors.end());
  forward_session_.emplace(slice(graph, graph.inputs, {shown.begin(), shown.end()}));
  if (!backward_.gradients.empty()) backward_session_.emplace(backward_.graph);
  for (const std::string& name : shown) bytes_ += element_count(shapes.at(name).shape) * sizeof(float);
  for (const std::string& name : gradients) bytes_ += element_count(shapes.at(name).shape) * sizeof(float);
}

Probed Probe::run(const Tensors& sample, std::optional<std::uint64_t> seed) const {
  if (!seed || !backward_session_) return {.values = values_session_->run(sample)};
  Probed probed{.values = forward_session_->run(sample)};
  Random random(*seed);
  Tensors inputs = probed.values;
  if (decoded_) {
    DetectionSeeds seeds = seed_detections(inputs.at(decoded_->boxes), inputs.at(decoded_->scores), random);
    inputs[backward_.seeds.at(decoded_->boxes)] = seeds.boxes;
    inputs[backward_.seeds.at(decoded_->scores)] = seeds.scores;
    probed.weight = seeds.weight;
    probed.classes = std::move(seeds.classes);
  } else {
    for (const auto& [tensor, input] : backward_.seeds) inputs[input] = seed_tensor(probed.values.at(tensor), random);
    probed.weight = static_cast<double>(backward_.seeds.size());
  }
  const Tensors results = backward_session_->run(inputs);
  for (const auto& [tensor, output] : backward_.gradients) probed.gradients[tensor] = results.at(output);
  return probed;
}

}  // namespace detquant
