#include "runtime/trace.hpp"

#include <numeric>

#include "graph/edit.hpp"
#include "runtime/session.hpp"

namespace detquant {

Tensors run_once(const Graph& graph, const Tensors& inputs) {
  return Session(graph, {.optimise = false, .pool_memory = false}).run(inputs);
}

Shapes trace_shapes(const Graph& graph, const Tensors& inputs) {
  Names names;
  for (const Node& node : graph.nodes) names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  std::erase(names, "");
  const Tensors values = run_once(slice(graph, graph.inputs, names), inputs);
  Shapes shapes;
  for (const std::string& name : names) shapes[name] = {};
  for (const Tensors* tensors : {&graph.constants, &inputs, &values}) {
    for (const auto& [name, tensor] : *tensors) shapes[name] = {tensor.dtype(), tensor.shape()};
  }
  return shapes;
}

Tensor trace_places(const Graph& graph, const std::string& source, const Shape& source_shape,
                    const std::string& tensor) {
  Tensor places(DType::int32, source_shape);
  const auto numbers = places.writable<std::int32_t>();
  std::iota(numbers.begin(), numbers.end(), 0);
  return run_once(slice(graph, {declare(source, DType::int32, source_shape)}, {tensor}), {{source, places}}).at(tensor);
}

}  // namespace detquant
