#pragma once

#include "formats/onnx/proto.hpp"

namespace detquant {

/// Fails unless it is an ONNX model whose nodes and nesting, once its functions are inlined, are within the limits.
onnx::ModelProto parse_onnx(const std::string& bytes, const std::string& label);

/// Every tensor of the graph and of its subgraphs, wherever it is held.
std::vector<onnx::TensorProto*> tensors_in(onnx::GraphProto& graph);

/// Puts each tensor's external data into it, so that no runtime goes looking for a file. `label` is the model's path.
void load_external_data(onnx::GraphProto& graph, const std::string& label,
                        const std::optional<std::filesystem::path>& folder);

}  // namespace detquant
