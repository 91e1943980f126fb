#pragma once

#include "core/fail.hpp"
#include "graph/graph.hpp"

namespace detquant {

/// One sentence for each of TensorRT's rules for explicit quantization that the graph breaks.
Names broken_tensorrt_rules(const Graph& graph);

/// The same, as warnings that name the model.
void warn_of_tensorrt_rules(const Graph& graph, Warnings& warnings);

/// It has one of TensorRT's plugins, or it is quantized to int8 and all its zero points are 0.
bool seems_meant_for_tensorrt(const Graph& graph);

}  // namespace detquant
