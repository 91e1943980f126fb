#pragma once

#include <string>

#include "detquant/options.hpp"

namespace detquant {

/// What runs a model.
struct Engine {
  Runtime runtime = Runtime::ort;
  std::string provider;  ///< Of ONNX Runtime. Empty for the CPU.
};

/// Such as "ONNX Runtime 1.32.0". Fails, and says how to install it, if the runtime is missing.
std::string runtime_name(const Engine& engine = {});

bool is_installed(Runtime runtime);

}  // namespace detquant
