#pragma once

#include <filesystem>
#include <string>

#include "core/fail.hpp"
#include "graph/graph.hpp"
#include "runtime/engine.hpp"

namespace detquant {

/// The same computation in the form that makes the best TFLite file. `inputs` fix the sizes.
Graph suited_to_tflite(Graph graph, const Tensors& inputs);
/// That, if the engine would convert the graph to run it.
Graph suited_to(const Engine& engine, Graph graph, const Tensors& inputs);

/// The bytes of a TFLite file for inputs of these sizes. Scales that it cannot keep are reported in `warnings`.
std::string convert_to_tflite(const Graph& graph, const Tensors& inputs, Warnings& warnings);

/// As TFLite if the file's name says so, else as ONNX.
std::string write_model(const Graph& graph, const std::filesystem::path& output, const Tensors& inputs,
                        Warnings& warnings);

}  // namespace detquant
