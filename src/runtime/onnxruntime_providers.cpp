#include "runtime/onnxruntime_providers.hpp"

#include <fmt/ranges.h>

#include <cctype>
#include <map>
#include <memory>

#include "core/fail.hpp"
#include "runtime/onnxruntime.hpp"

namespace detquant {
namespace {

/// In lower case, with no punctuation and no "ExecutionProvider".
std::string provider_key(const std::string& spelling) {
  std::string key;
  for (const unsigned char letter : spelling) {
    if (std::isalnum(letter) != 0) key += static_cast<char>(std::tolower(letter));
  }
  for (const std::string_view ending : {"executionprovider", "ep"}) {
    if (key.size() > ending.size() && key.ends_with(ending)) key.resize(key.size() - ending.size());
  }
  static const std::map<std::string, std::string> aliases{{"trt", "tensorrt"}, {"gpu", "cuda"}, {"directml", "dml"}};
  return aliases.contains(key) ? aliases.at(key) : key;
}

void check_provider_call(OrtStatus* status, const std::string& provider) {
  if (status) fail("ONNX Runtime has the provider '{}', but cannot start it: {}", provider, take_message(status));
}

/// The full name of each in this build, by its key.
std::map<std::string, std::string> available_providers(const OrtApi& ort) {
  char** names = nullptr;
  int count = 0;
  if (OrtStatus* status = ort.GetAvailableProviders(&names, &count))
    fail("ONNX Runtime cannot list its providers: {}", take_message(status));
  std::map<std::string, std::string> providers;
  for (int index = 0; index < count; ++index) providers[provider_key(names[index])] = names[index];
  ort.ReleaseStatus(ort.ReleaseAvailableProviders(names, count));
  return providers;
}

[[noreturn]] void refuse_provider(const std::string& provider, const std::map<std::string, std::string>& available) {
  static const std::map<std::string, std::string> packages{
      {"cuda", "gpu"}, {"tensorrt", "gpu"}, {"openvino", "openvino"}, {"migraphx", "migraphx"}, {"qnn", "qnn"}};
  std::vector<std::string> keys;
  for (const auto& [key, name] : available) keys.push_back(key);
  const auto package = packages.find(provider_key(provider));
  const std::string install =
      package == packages.end()
          ? "Check the spelling"
          : fmt::format("Run `pip uninstall onnxruntime && pip install onnxruntime-{}`", package->second);
  fail("this ONNX Runtime ({}) has no provider '{}', only {}. {}, or set DETQUANT_ONNXRUNTIME to a library that has it",
       onnxruntime().version, provider, fmt::join(keys, ", "), install);
}

/// For the providers that have calls of their own, with their default options.
template <typename Options, typename Append>
OrtStatus* append_with_defaults(OrtSessionOptions& settings, OrtStatus* (*create)(Options**), Append append,
                                void (*release)(Options*)) {
  Options* options = nullptr;
  if (OrtStatus* status = create(&options)) return status;
  const std::shared_ptr<Options> owner(options, release);
  return append(&settings, options);
}

OrtStatus* append_provider(const OrtApi& ort, OrtSessionOptions& settings, const std::string& key,
                           const std::string& full_name) {
  if (key == "cuda") {
    return append_with_defaults(settings, ort.CreateCUDAProviderOptions,
                                ort.SessionOptionsAppendExecutionProvider_CUDA_V2, ort.ReleaseCUDAProviderOptions);
  }
  if (key == "tensorrt") {
    return append_with_defaults(settings, ort.CreateTensorRTProviderOptions,
                                ort.SessionOptionsAppendExecutionProvider_TensorRT_V2,
                                ort.ReleaseTensorRTProviderOptions);
  }
  if (key == "dnnl") {
    return append_with_defaults(settings, ort.CreateDnnlProviderOptions, ort.SessionOptionsAppendExecutionProvider_Dnnl,
                                ort.ReleaseDnnlProviderOptions);
  }
  return ort.SessionOptionsAppendExecutionProvider(&settings, full_name.c_str(), nullptr, nullptr, 0);
}

}  // namespace

bool is_cpu_provider(const std::string& provider) { return provider.empty() || provider_key(provider) == "cpu"; }

void check_provider(const std::string& provider) {
  if (is_cpu_provider(provider)) return;
  const std::map<std::string, std::string> available = available_providers(*onnxruntime().api);
  if (!available.contains(provider_key(provider))) refuse_provider(provider, available);
}

void add_provider(OrtSessionOptions& settings, const std::string& provider) {
  if (is_cpu_provider(provider)) return;
  check_provider(provider);
  const OrtApi& ort = *onnxruntime().api;
  const std::map<std::string, std::string> available = available_providers(ort);
  const std::string key = provider_key(provider);
  check_provider_call(append_provider(ort, settings, key, available.at(key)), key);
  // What TensorRT cannot take should stay on the GPU.
  if (key == "tensorrt" && available.contains("cuda")) add_provider(settings, "cuda");
}

}  // namespace detquant
