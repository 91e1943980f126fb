#pragma once

#include <onnxruntime_c_api.h>

#include <string>

namespace detquant {

/// ONNX Runtime's library, loaded on first use and kept for the life of the process.
struct OnnxRuntime {
  const OrtApi* api = nullptr;
  const OrtApi* plugin_api = nullptr;  ///< With the calls for providers that are plugins. Null if it is too old.
  OrtEnv* env = nullptr;
  OrtMemoryInfo* cpu = nullptr;
  std::string version;
};

const OnnxRuntime& onnxruntime();

/// What a failed call says, on one line. It releases the status.
std::string take_message(OrtStatus* status);

}  // namespace detquant
