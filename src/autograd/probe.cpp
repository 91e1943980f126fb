#include "autograd/probe.hpp"

#include <ranges>
#include <utility>

#include "autograd/decode.hpp"
#include "autograd/extra_gradients.hpp"
#include "autograd/output_gradients.hpp"
#include "detector/anatomy.hpp"
#include "passes/passes.hpp"
#include "passes/speed/speed.hpp"
#include "passes/storage/storage.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// Of watched values in one part. Smaller parts save little memory, and each costs a session.
constexpr std::size_t part_bytes = std::size_t{4} << 20U;

std::size_t bytes_of(const Shapes& shapes, const std::string& name) {
  return element_count(shapes.at(name).shape) * sizeof(float);
}

std::vector<std::size_t> first_in_each_part(const std::vector<Watched>& watched, const Shapes& shapes) {
  std::vector<std::size_t> firsts;
  std::size_t bytes = part_bytes;
  for (std::size_t index = 0; index < watched.size(); ++index) {
    if (bytes >= part_bytes) {
      firsts.push_back(index);
      bytes = 0;
    }
    bytes += bytes_of(shapes, watched[index].values.front());
  }
  firsts.push_back(watched.size());
  return firsts;
}

/// The tensors that take less time to make again than the memory for them is worth.
NameSet cheap_tensors(const Graph& graph) {
  NameSet tensors;
  for (const Node& node : graph.nodes) {
    if (node.is_any(
            {"Sigmoid", "HardSigmoid", "Softplus", "Tanh", "Mul", "Relu", "LeakyRelu", "Clip", "Concat", "Split"}))
      tensors.insert(node.outputs.begin(), node.outputs.end());
  }
  return tensors;
}

NameSet plain_tensors(const Graph& graph, const Shapes& shapes, const NameSet& except) {
  NameSet tensors;
  for (const std::string& name : graph.tensor_names()) {
    if (!name.empty() && size_of(shapes.at(name).dtype) > 0 && !except.contains(name)) tensors.insert(name);
  }
  return tensors;
}

}  // namespace

Probe::Probe(Graph graph, const Tensors& sample, const std::optional<Head>& head, const std::vector<Watched>& watched)
    : watched_(watched) {
  if (head) {
    decoded_ = add_decode(graph, *head);
    extras_ = add_extras(graph, *head);
    input_ = head->convention.size;
  }
  Names starts = decoded_ ? Names{decoded_->boxes, decoded_->scores} : find_anatomy(graph).head_inputs;
  std::ranges::copy(std::views::values(extras_), std::back_inserter(starts));
  if (std::ranges::count(graph.nodes, "GridSample", &Node::op) > 0) run_passes(graph, {spell_grid_sample}, sample);
  const Shapes shapes = trace_shapes(graph, sample);
  Names wanted;
  for (const Watched& one : watched) {
    if (!one.weighing.empty()) wanted.push_back(one.weighing);
  }
  const NameSet cheap = cheap_tensors(graph);
  const NameSet stored = plain_tensors(graph, shapes, cheap);
  backward_ = make_backward(graph, shapes, starts, wanted);
  for (Graph* each : {&graph, &backward_.graph}) spell_mish(*each, shapes);

  firsts_ = first_in_each_part(watched, shapes);
  std::vector<Names> shown(firsts_.size() - 1);
  std::vector<Names> shown_backward(shown.size());
  for (std::size_t part = 0; part < shown.size(); ++part) {
    Names& backward = shown_backward[shown.size() - 1 - part];
    for (std::size_t index = firsts_[part]; index < firsts_[part + 1]; ++index) {
      std::ranges::copy(watched[index].values, std::back_inserter(shown[part]));
      const auto gradient = backward_.gradients.find(watched[index].weighing);
      if (gradient != backward_.gradients.end()) backward.push_back(gradient->second);
    }
    std::ranges::copy(shown[part], std::back_inserter(backward));
  }

  NameSet given = stored;
  for (const std::string& input : std::views::values(backward_.output_gradients)) given.insert(input);
  std::vector<Part> backward_parts =
      cut_into_parts(std::exchange(backward_.graph, {}), backward_.shapes, shown_backward, given, cheap);
  NameSet kept(starts.begin(), starts.end());
  for (const Part& part : backward_parts) {
    std::ranges::copy_if(part.reads, std::inserter(kept, kept.end()),
                         [&](const std::string& name) { return stored.contains(name); });
  }
  for (const std::string& name : kept) bytes_ += bytes_of(shapes, name);

  // A last part gives what only the gradients need, and is not run without them.
  shown.emplace_back(kept.begin(), kept.end());
  const Names inputs = graph.input_names();
  const SharedPool pool;
  backward_parts_ = PartSessions(std::move(backward_parts), {.shared_pool = &pool});
  forward_parts_ =
      PartSessions(cut_into_parts(graph, shapes, shown, {inputs.begin(), inputs.end()}, {}), {.shared_pool = &pool});
}

void Probe::show_values(Tensors sample, const Viewer& view) const {
  forward_parts_.run(sample, firsts_.size() - 1, [&](std::size_t part) {
    for (std::size_t index = firsts_[part]; index < firsts_[part + 1]; ++index) view(index, sample, nullptr);
  });
}

Probed Probe::show_gradients(Tensors values, std::uint64_t seed, const Viewer& view) const {
  const std::size_t parts = firsts_.size() - 1;
  forward_parts_.run(values, parts + 1, [](std::size_t) {});
  Probed probed = add_output_gradients(values, seed);
  backward_parts_.run(values, parts, [&](std::size_t part) {
    for (std::size_t index = firsts_[parts - part]; index-- > firsts_[parts - part - 1];) {
      const auto gradient = backward_.gradients.find(watched_[index].weighing);
      view(index, values, gradient == backward_.gradients.end() ? nullptr : &values.at(gradient->second));
    }
  });
  return probed;
}

Probed Probe::add_output_gradients(Tensors& values, std::uint64_t seed) const {
  Random random(seed);
  if (!decoded_) {
    for (const auto& [tensor, input] : backward_.output_gradients)
      values[input] = random_tensor_gradient(values.at(tensor), random);
    return {static_cast<double>(backward_.output_gradients.size())};
  }
  const auto gradient_at = [&](const std::string& name) -> Tensor& {
    return values[backward_.output_gradients.at(name)];
  };
  const Tensor& boxes = values.at(decoded_->boxes);
  const Tensor& scores = values.at(decoded_->scores);
  DetectionGradients outputs = random_detection_gradients(boxes, scores, random);
  gradient_at(decoded_->boxes) = outputs.boxes;
  gradient_at(decoded_->scores) = outputs.scores;
  const auto extra = [&](Extra kind) -> const Tensor& { return values.at(extras_.at(kind)); };
  if (extras_.contains(Extra::oriented))
    gradient_at(extras_.at(Extra::oriented)) = random_oriented_gradients(extra(Extra::oriented), boxes, scores, random);
  if (extras_.contains(Extra::keypoints))
    gradient_at(extras_.at(Extra::keypoints)) =
        random_keypoint_gradients(extra(Extra::keypoints), boxes, scores, random);
  if (extras_.contains(Extra::prototypes)) {
    const MaskGradients masks =
        random_mask_gradients(extra(Extra::coefficients), extra(Extra::prototypes), boxes, scores, input_, random);
    gradient_at(extras_.at(Extra::coefficients)) = masks.coefficients;
    gradient_at(extras_.at(Extra::prototypes)) = masks.prototypes;
  }
  return {outputs.weight, std::move(outputs.classes)};
}

}  // namespace detquant
