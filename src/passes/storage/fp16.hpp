#pragma once

#include "graph/operators.hpp"
#include "graph/shapes.hpp"
#include "runtime/engine.hpp"

namespace detquant {

/// The largest finite IEEE binary16 value.
constexpr float largest_fp16 = 65504;

/// The nearest FP16 values. Those beyond its range become infinite.
Tensor to_fp16(const Tensor& floats);

/// It reads or makes float32 tensors, and its operator allows FP16 in their place.
bool can_use_fp16(const Graph& graph, const Shapes& shapes, const Node& node);

/// Every node that can use FP16 does, but for those named in `kept`. The inputs and outputs keep their types, and the
/// tensors their names.
Graph narrowed_to_fp16(Graph graph, const Shapes& shapes, const NameSet& kept);

/// Converts every node that can be, as a converter without calibration does.
inline Graph naive_fp16(Graph graph, const Shapes& shapes) { return narrowed_to_fp16(std::move(graph), shapes, {}); }

/// A float32 graph with the same names, inputs and outputs, in which each tensor that was FP16 is rounded to it and
/// overflows as it does. A graph with no FP16 is unchanged.
Graph with_real_rounding(Graph graph);

/// What to run on this engine to judge the graph's accuracy, though not its speed: ONNX Runtime's CPU provider would
/// compute FP16 in float32, and so hide every overflow.
Graph for_accuracy(Graph graph, const Engine& engine = {});

}  // namespace detquant
