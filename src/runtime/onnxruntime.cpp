#include "runtime/onnxruntime.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/fail.hpp"
#include "runtime/library.hpp"

namespace detquant {
namespace {

/// The oldest interface with all that we call, so that older runtimes load too.
constexpr std::uint32_t api_version = 16;
/// The first that tells which nodes a plugin has taken.
constexpr std::uint32_t plugin_api_version = 24;

OnnxRuntime load() {
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  const Library library({"ONNX Runtime", "DETQUANT_ONNXRUNTIME", "onnxruntime/capi", "libonnxruntime", "onnxruntime"});
  const decltype(&OrtGetApiBase) entry = library["OrtGetApiBase"];
  OnnxRuntime runtime{.api = entry()->GetApi(api_version), .version = entry()->GetVersionString()};
  if (!runtime.api) fail("{}: ONNX Runtime {} is too old", library.path(), runtime.version);
  // Asking for an interface that it lacks would print an error.
  if (std::stoul(runtime.version.substr(runtime.version.find('.') + 1)) >= plugin_api_version)
    runtime.plugin_api = entry()->GetApi(plugin_api_version);
  if (runtime.api->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "detquant", &runtime.env) ||
      runtime.api->DisableTelemetryEvents(runtime.env) ||
      runtime.api->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &runtime.cpu)) {
    fail("{}: ONNX Runtime {} did not start", library.path(), runtime.version);
  }
  return runtime;
}

}  // namespace

const OnnxRuntime& onnxruntime() {
  static const OnnxRuntime runtime = load();
  return runtime;
}

std::string take_message(OrtStatus* status) {
  std::string message = onnxruntime().api->GetErrorMessage(status);
  onnxruntime().api->ReleaseStatus(status);
  std::ranges::replace(message, '\n', ' ');
  return message.substr(0, message.find_last_not_of(' ') + 1);
}

}  // namespace detquant
