#include "algorithms/finetune/gradients.hpp"

#include <functional>
#include <ranges>
#include <utility>

#include "autograd/fake_quantize.hpp"
#include "passes/speed/speed.hpp"
#include "passes/storage/storage.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// For the samples that are in flight at once.
constexpr std::size_t pass_bytes = std::size_t{1200} << 20U;
/// Those of about one layer.
constexpr std::size_t gradients_in_a_part = 3;

Shapes simulated_shapes(Graph graph, Tensors inputs, const Tensors& parameters) {
  spell_fake_quantize(graph);
  inputs.insert(parameters.begin(), parameters.end());
  return trace_shapes(graph, inputs);
}

/// The forward pass, and then the gradients a few at a time. Left to itself, the runtime would first compute all that
/// does not depend on them, and read it back from far memory.
std::vector<Names> results_by_part(const Graph& graph, const Names& outputs, const Backward& backward) {
  const auto wanted = std::views::values(backward.gradients);
  const NameSet gradients(wanted.begin(), wanted.end());
  std::vector<Names> results{outputs};
  std::size_t count = 0;
  for (const Node& node : graph.nodes) {
    if (!gradients.contains(node.output())) continue;
    if (count++ % gradients_in_a_part == 0) results.emplace_back();
    results.back().push_back(node.output());
  }
  return results;
}

}  // namespace

GradientPass::GradientPass(const Simulation& simulation, const Names& wanted, const Teacher& teacher, Tensors sample,
                           const Engine& engine)
    : teacher_(teacher) {
  Graph graph = simulation.graph;
  outputs_ = teacher.prepare_student(graph);
  teacher.run(sample);
  Shapes shapes = simulated_shapes(graph, sample, simulation.parameters);
  if (std::ranges::count(graph.nodes, "GridSample", &Node::op) > 0) {
    spell_grid_sample(graph, shapes);
    shapes = simulated_shapes(graph, sample, simulation.parameters);
  }
  backward_ = make_backward(graph, shapes, outputs_, wanted, rules_with_fake_quantize());
  graph = std::exchange(backward_.graph, {});
  spell_fake_quantize(graph);
  spell_mish(graph, shapes);

  const Names inputs = graph.input_names();
  const std::vector<Names> results = results_by_part(graph, outputs_, backward_);
  parts_ = results.size();
  std::vector<Part> parts = cut_into_parts(graph, backward_.shapes, results, {inputs.begin(), inputs.end()}, {});
  for (const Value& kept : parts.front().graph.outputs)
    bytes_ += element_count(shapes.at(kept.name).shape) * sizeof(float);
  const SharedPool pool;
  passes_ = PartSessions(std::move(parts), {.engine = engine, .shared_pool = &pool, .fuses_qdq = false});
}

Tensors GradientPass::run_one(const Tensors& parameters, Tensors values) const {
  const Distillation::Outputs right = teacher_.run(values);
  values.insert(parameters.begin(), parameters.end());
  Tensors found;
  passes_.run(values, parts_, [&](std::size_t part) {
    for (const auto& [parameter, output] : backward_.gradients) {
      if (values.contains(output)) found[parameter] = values.at(output);
    }
    if (part > 0) return;
    Distillation::Outputs got;
    for (const std::string& name : outputs_) got.push_back(values.at(name));
    const Distillation::Outputs gradients = teacher_.distillation().gradients(right, got);
    for (std::size_t index = 0; index < outputs_.size(); ++index)
      values[backward_.output_gradients.at(outputs_[index])] = gradients[index];
  });
  return found;
}

Tensors GradientPass::run(const Tensors& parameters, const Samples& samples, std::size_t first, std::size_t count,
                          const Workers& workers) const {
  std::vector<Tensors> each(count);
  workers.at_most(pass_bytes / (bytes_ + 1)).for_each(count, [&](std::size_t index) {
    each[index] = run_one(parameters, samples.load((first + index) % samples.count));
  });
  Tensors sums;
  for (const auto& [name, gradient] : each.front()) {
    const std::span<float> sum = (sums[name] = Tensor(DType::float32, gradient.shape())).writable<float>();
    for (const Tensors& one : each) std::ranges::transform(sum, one.at(name).values<float>(), sum.begin(), std::plus());
  }
  return sums;
}

}  // namespace detquant
