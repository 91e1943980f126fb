#pragma once

#include "diagnose/inspect/saturation.hpp"
#include "runtime/engine.hpp"

namespace detquant {

/// The quantized layers that an NPU computes otherwise than the graph says, each on these values of its own inputs.
std::vector<KernelResult> find_npu_deviations(const Graph& graph, const Tensors& values, const Engine& engine);

}  // namespace detquant
