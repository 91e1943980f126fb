#pragma once

#include "core/fail.hpp"
#include "detquant/options.hpp"
#include "graph/graph.hpp"

namespace detquant {

/// One sentence for each of TensorRT's rules for operators and explicit quantization that the graph breaks.
Names broken_tensorrt_rules(const Graph& graph, TensorRtVersion version);

/// The same, as warnings that name the model.
void warn_of_tensorrt_rules(const Graph& graph, TensorRtVersion version, Warnings& warnings);

/// It has one of TensorRT's plugins, or it is quantized to int8 and all its zero points are 0.
bool seems_meant_for_tensorrt(const Graph& graph);

}  // namespace detquant
