#pragma once

#include <string>

struct OrtSessionOptions;

namespace detquant {

// A provider may be spelt in any usual way: "cuda", "CUDA", "CUDAExecutionProvider", "trt". No name means the CPU.

bool is_cpu_provider(const std::string& provider);

/// Fails if this build of ONNX Runtime lacks it.
void check_provider(const std::string& provider);

/// Fails, with those that it has, if this build of ONNX Runtime lacks the provider, or if it does not start.
void add_provider(OrtSessionOptions& settings, const std::string& provider);

}  // namespace detquant
