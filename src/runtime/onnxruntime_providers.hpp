#pragma once

#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "runtime/engine.hpp"

struct OrtSessionOptions;

namespace detquant {

// A provider may be spelt in any usual way: "cuda", "CUDA", "CUDAExecutionProvider", "trt". No name means the CPU.

bool is_cpu_provider(const std::string& provider);

/// Fails if this build of ONNX Runtime lacks it.
void check_provider(const std::string& provider);

/// The engine's own options, and those without which its provider would ignore the graph's precisions.
ProviderOptions provider_options(const Engine& engine, const Graph& graph);

/// As the C interface takes options. It points into them.
struct OptionLists {
  explicit OptionLists(const ProviderOptions& options);

  std::vector<const char*> keys;
  std::vector<const char*> values;
};

/// Fails, with those that it has, if this build of ONNX Runtime lacks the provider, or if it does not start.
void add_provider(OrtSessionOptions& settings, const std::string& provider, const ProviderOptions& options);

}  // namespace detquant
