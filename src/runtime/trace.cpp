#include "runtime/trace.hpp"

#include <numeric>

#include "core/files.hpp"
#include "formats/onnx/onnx.hpp"
#include "formats/tflite/tflite.hpp"
#include "graph/edit.hpp"
#include "runtime/session.hpp"

namespace detquant {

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

Tensors trace_values(const Graph& graph, const Tensors& inputs) {
  Names names;
  for (const Node& node : graph.nodes) names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  std::erase(names, "");
  Tensors values = run_once(slice(graph, graph.inputs, names), inputs);
  values.insert(inputs.begin(), inputs.end());
  values.insert(graph.constants.begin(), graph.constants.end());
  return values;
}

Shapes shapes_of(const Graph& graph, const Tensors& values) {
  Shapes shapes;
  for (const Node& node : graph.nodes) {
    for (const std::string& name : node.outputs) shapes[name] = {};
  }
  shapes.erase("");
  for (const auto& [name, tensor] : values) shapes[name] = {tensor.dtype(), tensor.shape()};
  return shapes;
}

Shapes trace_shapes(const Graph& graph, const Tensors& inputs) { return shapes_of(graph, trace_values(graph, inputs)); }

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
