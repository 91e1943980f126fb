#include "runtime/qnn.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <span>

#include "core/fail.hpp"
#include "runtime/library.hpp"
#include "runtime/onnxruntime.hpp"
#include "runtime/onnxruntime_providers.hpp"

namespace detquant {
namespace {

constexpr const char* qnn_provider = "QNNExecutionProvider";
constexpr const char* npu_library = "libQnnHtp.so";
/// The Snapdragon 8 Gen 2. The simulator's own default has no FP16, and so refuses a float decode.
constexpr const char* simulated_soc = "43";

struct Qnn {
  std::filesystem::path folder;
  std::vector<const OrtEpDevice*> devices;
};

void check_qnn_call(OrtStatus* status) {
  if (status) fail("QNN did not start: {}", take_message(status));
}

/// The simulator greets on standard output as it loads, which would spoil a JSON result. So it is loaded ahead.
void load_quietly(const std::filesystem::path& library) {
  std::fflush(stdout);
  const int original = dup(STDOUT_FILENO);
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  std::fflush(stdout);
  dup2(original, STDOUT_FILENO);
  close(original);
  close(nowhere);
}

Qnn load_qnn() {
  const OnnxRuntime& runtime = onnxruntime();
  const Library library({"QNN", "DETQUANT_QNN", "onnxruntime_qnn", "libonnxruntime_providers_qnn", "onnxruntime-qnn"});
  const OrtApi* ort = runtime.plugin_api;
  if (!ort) fail("ONNX Runtime {} is too old for QNN. Run `pip install --upgrade onnxruntime`", runtime.version);
  check_qnn_call(ort->RegisterExecutionProviderLibrary(runtime.env, qnn_provider, library.path().c_str()));
  const OrtEpDevice* const* devices = nullptr;
  std::size_t count = 0;
  check_qnn_call(ort->GetEpDevices(runtime.env, &devices, &count));
  Qnn qnn{std::filesystem::path(library.path()).parent_path()};
  for (const OrtEpDevice* device : std::span(devices, count)) {
    if (std::string_view(ort->EpDevice_EpName(device)) == qnn_provider) qnn.devices.push_back(device);
  }
  if (qnn.devices.empty()) fail("{}: QNN finds no device to run on", library.path());
  load_quietly(qnn.folder / npu_library);
  return qnn;
}

const Qnn& qnn() {
  static const Qnn loaded = load_qnn();
  return loaded;
}

}  // namespace

std::string qnn_name() {
  qnn();
  return simulates_npu ? "QNN (simulated NPU)" : "QNN";
}

void add_qnn(OrtSessionOptions& settings, const ProviderOptions& options) {
  ProviderOptions all = options;
  if (!all.contains("backend_type")) all.emplace("backend_path", qnn().folder / npu_library);
  all.emplace("offload_graph_io_quantization", "0");
  if (simulates_npu && !all.contains("htp_arch")) all.emplace("soc_model", simulated_soc);
  const OptionLists lists(all);
  const std::vector<const OrtEpDevice*>& devices = qnn().devices;
  const OrtApi& ort = *onnxruntime().plugin_api;
  check_qnn_call(ort.AddSessionConfigEntry(&settings, "session.record_ep_graph_assignment_info", "1"));
  check_qnn_call(ort.SessionOptionsAppendExecutionProvider_V2(&settings, onnxruntime().env, devices.data(),
                                                              devices.size(), lists.keys.data(), lists.values.data(),
                                                              all.size()));
}

Names operators_off_npu(const OrtSession& session) {
  const OrtApi& ort = *onnxruntime().plugin_api;
  const OrtEpAssignedSubgraph* const* subgraphs = nullptr;
  std::size_t count = 0;
  check_qnn_call(ort.Session_GetEpGraphAssignmentInfo(&session, &subgraphs, &count));
  Names operators;
  for (const OrtEpAssignedSubgraph* subgraph : std::span(subgraphs, count)) {
    const char* text = nullptr;
    check_qnn_call(ort.EpAssignedSubgraph_GetEpName(subgraph, &text));
    if (std::string_view(text) == qnn_provider) continue;
    const OrtEpAssignedNode* const* nodes = nullptr;
    std::size_t size = 0;
    check_qnn_call(ort.EpAssignedSubgraph_GetNodes(subgraph, &nodes, &size));
    for (const OrtEpAssignedNode* node : std::span(nodes, size)) {
      check_qnn_call(ort.EpAssignedNode_GetOperatorType(node, &text));
      operators.emplace_back(text);
    }
  }
  return operators;
}

}  // namespace detquant
