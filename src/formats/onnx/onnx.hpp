#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "graph/graph.hpp"
#include "graph/shapes.hpp"

namespace detquant {

/// A tidy graph with unique node names and its constants apart. External data is read from under `folder`.
Graph read_onnx(const std::string& bytes, const std::string& label, const std::optional<std::filesystem::path>& folder);

/// With the lowest IR version that its opset allows.
std::string write_onnx(const Graph& graph);

/// The inputs and all that nodes make, with as much of their types and shapes as follows from the graph.
std::vector<Value> inferred_values(const Graph& graph);

/// The tensors whose shapes follow from the graph alone, whatever the input.
Shapes infer_static_shapes(const Graph& graph);

/// The type of each tensor for which it follows from the graph.
std::map<std::string, DType> infer_types(const Graph& graph);

/// Whether a standard operator may read, or make, an FP16 tensor at this place.
bool allows_fp16_input(const std::string& op, std::int64_t opset, std::size_t index);
bool allows_fp16_output(const std::string& op, std::int64_t opset, std::size_t index);

/// The same computation in a later opset.
Graph raise_opset(const Graph& graph, std::int64_t opset);

/// Raises the opset if the graph has Q or DQ nodes with 16 bits, and its own is too early for them.
Graph with_16_bit_opset(Graph graph);

/// The opset in which a standard operator last changed, as seen from `opset`. Absent for one that we do not know.
std::optional<std::int64_t> last_change(const std::string& op, std::int64_t opset);

/// Whether ONNX's checker accepts the graph, its types included.
bool conforms(const Graph& graph);

}  // namespace detquant
