#include "runtime/onnxruntime.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "core/fail.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

/// The oldest interface with all that we call, so that older runtimes load too.
constexpr std::uint32_t api_version = 16;

/// The variable's file, else the library of a wheel installed beside us, else whatever the system has.
std::string library_path() {
  if (const char* chosen = std::getenv("DETQUANT_ONNXRUNTIME")) return chosen;
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&onnxruntime), &self);
  for (fs::path folder = fs::weakly_canonical(self.dli_fname); folder.has_relative_path();
       folder = folder.parent_path()) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(folder / "onnxruntime" / "capi", absent)) {
      if (entry.path().filename().string().starts_with("libonnxruntime.")) return entry.path().string();
    }
  }
#ifdef __APPLE__
  return "libonnxruntime.dylib";
#else
  return "libonnxruntime.so";
#endif
}

OnnxRuntime load() {
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  const std::string path = library_path();
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    fail("cannot load ONNX Runtime ({}). Run `pip install onnxruntime`, or set DETQUANT_ONNXRUNTIME to its library",
         dlerror());
  }
  const auto entry = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase"));
  if (!entry) fail("{}: this is not ONNX Runtime's library", path);
  OnnxRuntime runtime{.api = entry()->GetApi(api_version), .version = entry()->GetVersionString()};
  if (!runtime.api) fail("{}: ONNX Runtime {} is too old", path, runtime.version);
  if (runtime.api->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "detquant", &runtime.env) ||
      runtime.api->DisableTelemetryEvents(runtime.env) ||
      runtime.api->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &runtime.cpu)) {
    fail("{}: ONNX Runtime {} did not start", path, runtime.version);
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
