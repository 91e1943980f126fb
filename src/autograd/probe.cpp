#include "autograd/probe.hpp"

#include <utility>

#include "autograd/output_gradients.hpp"
#include "detector/anatomy.hpp"
#include "passes/storage/fp16.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// A pool is faster, but keeps more memory than a run needs.
constexpr std::size_t most_pooled_bytes = std::size_t{1} << 30U;

}  // namespace

Probe::Probe(Graph graph, const Tensors& sample, const std::optional<Head>& head, const Names& values,
             const Names& gradients) {
  Names starts = find_anatomy(graph).head_inputs;
  if (head) {
    Builder builder(graph);
    // An FP16 output would stop the gradients, so the decode reads what comes before its Cast.
    for (Node& node : graph.nodes) {
      if (casts_to_fp16(node)) node = {"Identity", node.inputs, node.outputs, {}, node.name};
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
  if (!backward_.gradients.empty()) {
    shown.insert(starts.begin(), starts.end());
    shown.insert(backward_.forward_tensors.begin(), backward_.forward_tensors.end());
  }
  for (const std::string& name : shown) bytes_ += element_count(shapes.at(name).shape) * sizeof(float);
  for (const std::string& name : gradients) bytes_ += element_count(shapes.at(name).shape) * sizeof(float);
  const SessionOptions options{.pool_memory = bytes_ <= most_pooled_bytes};
  // The graph goes once it is loaded, since it holds a turned copy of the filters.
  if (!backward_.gradients.empty()) backward_session_.emplace(std::exchange(backward_.graph, {}), options);
  forward_session_.emplace(slice(graph, graph.inputs, {shown.begin(), shown.end()}), options);
}

Probed Probe::run(const Tensors& sample, std::uint64_t seed) const {
  Probed probed{.values = forward_session_->run(sample)};
  if (!backward_session_) return probed;
  Random random(seed);
  Tensors inputs = probed.values;
  if (decoded_) {
    DetectionGradients outputs =
        random_detection_gradients(inputs.at(decoded_->boxes), inputs.at(decoded_->scores), random);
    inputs[backward_.output_gradients.at(decoded_->boxes)] = outputs.boxes;
    inputs[backward_.output_gradients.at(decoded_->scores)] = outputs.scores;
    probed.weight = outputs.weight;
    probed.classes = std::move(outputs.classes);
  } else {
    for (const auto& [tensor, input] : backward_.output_gradients)
      inputs[input] = random_tensor_gradient(probed.values.at(tensor), random);
    probed.weight = static_cast<double>(backward_.output_gradients.size());
  }
  const Tensors results = backward_session_->run(inputs);
  for (const auto& [tensor, output] : backward_.gradients) probed.gradients[tensor] = results.at(output);
  return probed;
}

}  // namespace detquant
