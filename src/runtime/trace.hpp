#pragma once

#include <functional>

#include "core/fail.hpp"
#include "graph/graph.hpp"
#include "graph/shapes.hpp"

namespace detquant {

/// Runs the graph once, with the runtime's graph optimisations off.
Tensors run_once(const Graph& graph, const Tensors& inputs);

/// The outputs of one node of the graph, whose inputs are constants or among `values`.
Tensors run_node(const Graph& graph, const Node& node, const Tensors& values);

/// The runtime casts it, since it knows every type.
Tensor cast_to(DType dtype, const Tensor& values, const std::string& label);

/// The graph as the runtime optimises it for this CPU.
Graph as_optimised(const Graph& graph);

struct Trace {
  Shapes shapes;
  Tensors values;
};

/// Runs the graph a few nodes at a time, and keeps the values of those plain tensors that `keeps` chooses.
Trace trace(const Graph& graph, const Tensors& inputs,
            const std::function<bool(const std::string&, const Tensor&)>& keeps);

/// Every plain tensor's value for these inputs.
Tensors trace_values(const Graph& graph, const Tensors& inputs);

/// Every tensor's real type and shape for these inputs. Unlike inference, it sees through any shape arithmetic.
Shapes trace_shapes(const Graph& graph, const Tensors& inputs);

/// The graph as a TFLite file, with the shapes that it has for these inputs.
std::string trace_to_tflite(const Graph& graph, const Tensors& inputs, Warnings& warnings);

/// For a tensor that only rearranges `source`: the flat place in `source` that each of its elements comes from.
Tensor trace_places(const Graph& graph, const std::string& source, const Shape& source_shape,
                    const std::string& tensor);

}  // namespace detquant
