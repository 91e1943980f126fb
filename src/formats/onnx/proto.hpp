#pragma once

// For the ONNX sources of this folder only: these headers take long to compile.
#include <onnx/onnx_pb.h>

#include <filesystem>
#include <optional>

#include "graph/graph.hpp"

namespace detquant {

Graph from_proto(onnx::ModelProto model, const std::string& label, const std::optional<std::filesystem::path>& folder);
Value from_proto(const onnx::ValueInfoProto& proto);
onnx::ModelProto to_proto(const Graph& graph);

}  // namespace detquant
