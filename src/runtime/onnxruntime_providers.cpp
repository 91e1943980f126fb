#include "runtime/onnxruntime_providers.hpp"

#include <fmt/ranges.h>

#include <cctype>
#include <map>
#include <memory>

#include "core/fail.hpp"
#include "graph/operators.hpp"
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
      {"cuda", "gpu"}, {"tensorrt", "gpu"}, {"openvino", "openvino"}, {"migraphx", "migraphx"}};
  if (provider_key(provider) == "qnn") fail("QNN is a plugin, not a provider of this build: pass --runtime qnn");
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

/// For the providers that have calls of their own.
template <typename Options>
OrtStatus* append_own(OrtSessionOptions& settings, const OptionLists& lists, OrtStatus* (*create)(Options**),
                      auto update, auto append, void (*release)(Options*)) {
  Options* options = nullptr;
  if (OrtStatus* status = create(&options)) return status;
  const std::shared_ptr<Options> owner(options, release);
  if (OrtStatus* status = update(options, lists.keys.data(), lists.values.data(), lists.keys.size())) return status;
  return append(&settings, options);
}

OrtStatus* append_provider(const OrtApi& ort, OrtSessionOptions& settings, const std::string& key,
                           const std::string& full_name, const OptionLists& lists) {
  if (key == "cuda") {
    return append_own(settings, lists, ort.CreateCUDAProviderOptions, ort.UpdateCUDAProviderOptions,
                      ort.SessionOptionsAppendExecutionProvider_CUDA_V2, ort.ReleaseCUDAProviderOptions);
  }
  if (key == "tensorrt") {
    return append_own(settings, lists, ort.CreateTensorRTProviderOptions, ort.UpdateTensorRTProviderOptions,
                      ort.SessionOptionsAppendExecutionProvider_TensorRT_V2, ort.ReleaseTensorRTProviderOptions);
  }
  if (key == "dnnl") {
    return append_own(settings, lists, ort.CreateDnnlProviderOptions, ort.UpdateDnnlProviderOptions,
                      ort.SessionOptionsAppendExecutionProvider_Dnnl, ort.ReleaseDnnlProviderOptions);
  }
  return ort.SessionOptionsAppendExecutionProvider(&settings, full_name.c_str(), lists.keys.data(), lists.values.data(),
                                                   lists.keys.size());
}

}  // namespace

bool is_cpu_provider(const std::string& provider) { return provider.empty() || provider_key(provider) == "cpu"; }

void check_provider(const std::string& provider) {
  if (is_cpu_provider(provider)) return;
  const std::map<std::string, std::string> available = available_providers(*onnxruntime().api);
  if (!available.contains(provider_key(provider))) refuse_provider(provider, available);
}

ProviderOptions provider_options(const Engine& engine, const Graph& graph) {
  ProviderOptions options = engine.options;
  if (provider_key(engine.provider) != "tensorrt") return options;
  if (std::ranges::any_of(graph.nodes, is_qdq)) options.emplace("trt_int8_enable", "1");
  if (has_fp16(graph)) options.emplace("trt_fp16_enable", "1");
  return options;
}

OptionLists::OptionLists(const ProviderOptions& options) {
  for (const auto& [key, value] : options) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
}

void add_provider(OrtSessionOptions& settings, const std::string& provider, const ProviderOptions& options) {
  if (is_cpu_provider(provider)) return;
  check_provider(provider);
  const OrtApi& ort = *onnxruntime().api;
  const std::map<std::string, std::string> available = available_providers(ort);
  const std::string key = provider_key(provider);
  check_provider_call(append_provider(ort, settings, key, available.at(key), OptionLists(options)), key);
  // What TensorRT cannot take should stay on the GPU.
  if (key == "tensorrt" && available.contains("cuda")) add_provider(settings, "cuda", {});
}

}  // namespace detquant
