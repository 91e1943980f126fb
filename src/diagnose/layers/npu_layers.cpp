#include "diagnose/layers/npu_layers.hpp"

#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "metrics/distance.hpp"
#include "runtime/session.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// An NPU breaks ties and rounds its multipliers in its own way, which moves a layer's result by less.
constexpr double least_npu_error = 0.15;

/// A convolution and its swish stay together, since the compiler fuses them.
bool ends_layer(const Links& links, const Node& quantize) {
  const Node* maker = links.producer(quantize.inputs[0]);
  const auto is_gate = [](const Node* node) { return node->is("Sigmoid"); };
  const Node& dequantize = *links.sole_reader(quantize.output());
  return maker && !is_gate(maker) && std::ranges::none_of(links.readers(dequantize.output()), is_gate);
}

/// The graph with each layer on inputs of its own, since compiling them one by one would take minutes.
struct SeparateLayers {
  SeparateLayers(const Graph& whole, const Tensors& values) : graph(whole) {
    const Links links(whole);
    Builder names(graph);
    graph.outputs.clear();
    for (Node& node : graph.nodes) {
      const Node* reader = node.is("QuantizeLinear") ? links.sole_reader(node.output()) : nullptr;
      if (!reader || !reader->is("DequantizeLinear") || !ends_layer(links, node)) continue;
      const Tensor& integers = inputs[node.output()] = values.at(node.output());
      graph.inputs.push_back(declare(node.output(), integers.dtype(), integers.shape()));
      node.outputs[0] = names.fresh(node.output());
      graph.outputs.push_back(declare(node.output(), integers.dtype(), integers.shape()));
      readers[node.output()] = reader;
    }
    for (const Value& input : whole.inputs) inputs[input.name] = values.at(input.name);
    tidy(graph);
    drop_unread_inputs(graph);
  }

  Graph graph;
  Tensors inputs;
  std::map<std::string, const Node*> readers;  ///< The DQ of each output, in the whole graph.
};

}  // namespace

std::vector<KernelResult> find_npu_deviations(const Graph& graph, const Tensors& values, const Engine& engine) {
  const SeparateLayers layers(graph, values);
  if (layers.graph.outputs.empty()) return {};
  const Tensors on_npu = Session(layers.graph, {.engine = engine.for_other_graph()}).run(layers.inputs);
  const Tensors as_written = run_once(layers.graph, layers.inputs);
  std::vector<KernelResult> deviations;
  for (const auto& [name, reader] : layers.readers) {
    const auto real = [&](const Tensors& results) {
      return run_node(graph, *reader, {{reader->inputs[0], results.at(name)}}).at(reader->output());
    };
    const Tensor got = real(on_npu);
    if (relative_error(got.floats(), real(as_written).floats()) > least_npu_error)
      deviations.push_back({reader->output(), got});
  }
  return deviations;
}

}  // namespace detquant
