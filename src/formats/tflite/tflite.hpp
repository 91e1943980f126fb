#pragma once

#include <string>
#include <string_view>

#include "core/fail.hpp"
#include "graph/graph.hpp"
#include "graph/links.hpp"

namespace detquant {

bool is_tflite(std::string_view bytes);

/// A graph with the file's inputs and outputs, and channels first inside. Quantized operators lie between DQ and Q.
Graph read_tflite(const std::string& bytes, const std::string& label);

/// The writer's rules assume this opset's forms, such as Softmax over one axis and Split's sizes as an input.
constexpr std::int64_t tflite_opset = 13;

/// For a graph of that opset or a later one. `values` holds every tensor of one run, whose shapes the file then has.
/// Scales that the format cannot keep are reported in `warnings`.
std::string write_tflite(const Graph& graph, const Tensors& values, Warnings& warnings);

/// Whether `write_tflite` moves the channels of this input last.
bool is_channels_first_image(const Links& links, const std::string& input, const Shape& shape);

}  // namespace detquant
