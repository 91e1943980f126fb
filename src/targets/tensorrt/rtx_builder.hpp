#pragma once

#include <optional>
#include <string>

#include "graph/graph.hpp"

// NVIDIA's TensorRT for RTX, which builds engines with no GPU.
namespace detquant {

struct RtxAnswer {
  std::string builder;  ///< Its name and version.
  std::string refusal;  ///< Why it built no engine, if it did not.
  std::string engine;
};

bool has_rtx_builder();

/// Absent if the builder is not installed. Inputs of open size get that of the sample.
std::optional<RtxAnswer> build_with_rtx(const Graph& graph, const Tensors& sample);

}  // namespace detquant
