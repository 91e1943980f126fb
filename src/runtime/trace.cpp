#include "runtime/trace.hpp"

#include <numeric>

#include "core/files.hpp"
#include "formats/onnx/onnx.hpp"
#include "formats/tflite/tflite.hpp"
#include "graph/edit.hpp"
#include "runtime/session.hpp"

namespace detquant {
namespace {

/// A trace holds the tensors of only so many nodes at once. Each run costs a session, which bounds their number.
constexpr std::size_t fewest_nodes_at_once = 12;
constexpr std::size_t most_runs = 40;

}  // namespace

Tensors run_once(const Graph& graph, const Tensors& inputs) {
  return Session(graph, {.optimise = false, .pool_memory = false}).run(inputs);
}

Tensors run_node(const Graph& graph, const Node& node, const Tensors& values) {
  Graph alone{.nodes = {node}, .opset = graph.opset, .other_opsets = graph.other_opsets, .label = graph.label};
  const Names reads = node.reads();
  for (const std::string& name : std::set(reads.begin(), reads.end())) {
    if (const Tensor* constant = graph.constant(name)) {
      alone.constants.emplace(name, *constant);
    } else if (values.contains(name)) {
      alone.inputs.push_back({name, values.at(name).dtype()});
    } else {
      fail("{}: '{}' is no plain tensor", graph.label, name);
    }
  }
  for (const std::string& name : node.outputs) {
    if (!name.empty()) alone.outputs.push_back({name});
  }
  return run_once(alone, values);
}

Tensor cast_to(DType dtype, const Tensor& values, const std::string& label) {
  Graph cast{.inputs = {{"from", values.dtype()}}, .outputs = {{"to"}}, .label = label};
  cast.nodes = {{"Cast", {"from"}, {"to"}, {{"to", static_cast<std::int64_t>(dtype)}}}};
  return run_once(cast, {{"from", values}}).at("to");
}

Graph as_optimised(const Graph& graph) {
  const ScratchFolder scratch;
  const std::filesystem::path path = scratch.path() / "optimised.onnx";
  const Session session(graph, {.optimised_model = path});
  return read_onnx(read_file(path), graph.label, std::nullopt);
}

Trace trace(const Graph& graph, const Tensors& inputs,
            const std::function<bool(const std::string&, const Tensor&)>& keeps) {
  Trace result;
  Tensors live = inputs;
  const auto record = [&](const Tensors& values) {
    for (const auto& [name, tensor] : values) {
      result.shapes[name] = {tensor.dtype(), tensor.shape()};
      if (keeps(name, tensor)) result.values[name] = tensor;
    }
  };
  record(inputs);
  record(graph.constants);
  const Links links(graph);
  const std::size_t step = std::max(fewest_nodes_at_once, graph.nodes.size() / most_runs);
  for (std::size_t first = 0; first < graph.nodes.size(); first += step) {
    const std::size_t end = std::min(first + step, graph.nodes.size());
    Names outputs;
    for (std::size_t index = first; index < end; ++index)
      std::ranges::remove_copy(graph.nodes[index].outputs, std::back_inserter(outputs), "");
    std::vector<Value> given = graph.inputs;
    for (const auto& [name, tensor] : live) {
      if (!inputs.contains(name)) given.push_back(declare(name, tensor.dtype(), Shape(tensor.shape().size(), -1)));
    }
    Tensors made = run_once(slice(graph, given, outputs), live);
    for (const std::string& name : outputs) result.shapes[name] = {};
    record(made);
    live.merge(made);
    // What is no plain tensor is made again by each run that reads it.
    const auto is_pending = [&](const Node* reader) {
      return links.index(*reader) >= end || std::ranges::any_of(reader->outputs, [&](const std::string& name) {
               return !name.empty() && result.shapes.at(name).dtype == DType::undefined;
             });
    };
    std::erase_if(live, [&](const auto& entry) {
      return !inputs.contains(entry.first) && std::ranges::none_of(links.readers(entry.first), is_pending);
    });
  }
  return result;
}

Tensors trace_values(const Graph& graph, const Tensors& inputs) {
  return trace(graph, inputs, [](const std::string&, const Tensor&) { return true; }).values;
}

Shapes trace_shapes(const Graph& graph, const Tensors& inputs) {
  return trace(graph, inputs, [](const std::string&, const Tensor&) { return false; }).shapes;
}

std::string trace_to_tflite(const Graph& graph, const Tensors& inputs, Warnings& warnings) {
  const Graph recent = graph.opset < tflite_opset ? raise_opset(graph, tflite_opset) : graph;
  return write_tflite(recent, trace_values(recent, inputs), warnings);
}

Tensor trace_places(const Graph& graph, const std::string& source, const Shape& source_shape,
                    const std::string& tensor) {
  Tensor places(DType::int32, source_shape);
  const auto numbers = places.writable<std::int32_t>();
  std::iota(numbers.begin(), numbers.end(), 0);
  return run_once(slice(graph, {declare(source, DType::int32, source_shape)}, {tensor}), {{source, places}}).at(tensor);
}

}  // namespace detquant
