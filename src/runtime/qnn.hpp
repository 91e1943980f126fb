#pragma once

#include <string>

#include "graph/graph.hpp"
#include "runtime/engine.hpp"

struct OrtSession;
struct OrtSessionOptions;

// Qualcomm's QNN, as a plugin of ONNX Runtime. On x86 it simulates the NPU.
namespace detquant {

/// Whether this CPU runs the simulator. Its timings say nothing of an NPU.
#ifdef __x86_64__
constexpr bool simulates_npu = true;
#else
constexpr bool simulates_npu = false;
#endif

/// Fails, and says how to install it, if it is missing.
std::string qnn_name();

void add_qnn(OrtSessionOptions& settings, const ProviderOptions& options);

/// For a session that was made with `add_qnn`: the operator of each node that falls back to the CPU.
Names operators_off_npu(const OrtSession& session);

}  // namespace detquant
