#include "core/fail.hpp"
#include "formats/onnx/onnx.hpp"
#include "runtime/backend.hpp"
#include "runtime/onnxruntime.hpp"
#include "runtime/onnxruntime_providers.hpp"
#include "runtime/qnn.hpp"

namespace detquant {
namespace {

const OrtApi& api() { return *onnxruntime().api; }

/// Turns a failed call into an error that names the model.
struct StatusCheck {
  const std::string& label;

  void operator()(OrtStatus* status) const {
    if (status) fail("{}: ONNX Runtime cannot run it: {}", label, take_message(status));
  }
};

std::shared_ptr<OrtValue> own(OrtValue* value) { return {value, api().ReleaseValue}; }

std::shared_ptr<OrtValue> lend(const Tensor& tensor, const StatusCheck& check) {
  OrtValue* value = nullptr;
  check(api().CreateTensorWithDataAsOrtValue(onnxruntime().cpu, const_cast<std::byte*>(tensor.bytes().data()),
                                             tensor.bytes().size(), tensor.shape().data(), tensor.shape().size(),
                                             static_cast<ONNXTensorElementDataType>(tensor.dtype()), &value));
  return own(value);
}

std::optional<Tensor> adopt(const std::shared_ptr<OrtValue>& value, const StatusCheck& check) {
  int is_tensor = 0;
  check(api().IsTensor(value.get(), &is_tensor));
  if (is_tensor == 0) return std::nullopt;
  OrtTensorTypeAndShapeInfo* info = nullptr;
  check(api().GetTensorTypeAndShape(value.get(), &info));
  const std::shared_ptr<OrtTensorTypeAndShapeInfo> owner(info, api().ReleaseTensorTypeAndShapeInfo);
  ONNXTensorElementDataType type{};
  std::size_t rank = 0;
  check(api().GetTensorElementType(info, &type));
  check(api().GetDimensionsCount(info, &rank));
  Shape shape(rank);
  check(api().GetDimensions(info, shape.data(), rank));
  const auto dtype = static_cast<DType>(type);
  if (size_of(dtype) == 0) return std::nullopt;
  if (element_count(shape) == 0) return Tensor(dtype, shape);
  void* data = nullptr;
  check(api().GetTensorMutableData(value.get(), &data));
  return Tensor(dtype, shape, {value, static_cast<std::byte*>(data)});
}

std::vector<const char*> c_strings(const Names& names) {
  std::vector<const char*> pointers;
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

class OnnxRuntimeBackend : public Backend {
 public:
  OnnxRuntimeBackend(const Graph& graph, const SessionOptions& options)
      : inputs_(graph.input_names()), outputs_(graph.output_names()), label_(graph.label) {
    const StatusCheck check{label_};
    OrtSessionOptions* settings = nullptr;
    check(api().CreateSessionOptions(&settings));
    const std::shared_ptr<OrtSessionOptions> owner(settings, api().ReleaseSessionOptions);
    check(api().SetIntraOpNumThreads(settings, options.threads));
    check(api().SetSessionLogSeverityLevel(settings, ORT_LOGGING_LEVEL_FATAL));
    // Threads wait for each other busily within a run, which is quicker, but rest between runs.
    check(api().AddSessionConfigEntry(settings, "session.force_spinning_stop", "1"));
    if (!options.optimise) check(api().SetSessionGraphOptimizationLevel(settings, ORT_DISABLE_ALL));
    if (!options.pool_memory) check(api().DisableCpuMemArena(settings));
    if (!options.fuses_qdq) check(api().AddSessionConfigEntry(settings, "session.disable_quant_qdq", "1"));
    if (options.shared_pool) {
      check(api().AddSessionConfigEntry(settings, "session.use_env_allocators", "1"));
      // Else each run takes one block of its own size, which the other sessions cannot reuse.
      check(api().DisableMemPattern(settings));
    }
    if (!options.optimised_model.empty())
      check(api().SetOptimizedModelFilePath(settings, options.optimised_model.c_str()));
    if (!options.profile_prefix.empty()) check(api().EnableProfiling(settings, options.profile_prefix.c_str()));
    const Engine& engine = options.engine;
    if (engine.runtime == Runtime::qnn) add_qnn(*settings, engine.options);
    add_provider(*settings, engine.provider, provider_options(engine, graph));
    const std::string bytes = write_onnx(graph);
    OrtSession* session = nullptr;
    check(api().CreateSessionFromArray(onnxruntime().env, bytes.data(), bytes.size(), settings, &session));
    session_ = {session, api().ReleaseSession};
  }

  Tensors run(const Tensors& values) const override {
    const StatusCheck check{label_};
    std::vector<std::shared_ptr<OrtValue>> owners;
    std::vector<const OrtValue*> inputs;
    for (const std::string& name : inputs_)
      inputs.push_back(owners.emplace_back(lend(input_value(values, name, label_), check)).get());
    std::vector<OrtValue*> outputs(outputs_.size());
    check(api().Run(session_.get(), nullptr, c_strings(inputs_).data(), inputs.data(), inputs.size(),
                    c_strings(outputs_).data(), outputs.size(), outputs.data()));
    Tensors results;
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if (auto tensor = adopt(own(outputs[index]), check)) results.emplace(outputs_[index], std::move(*tensor));
    }
    // An input that is also an output comes back as a view of memory that the runtime does not own.
    for (const std::string& name : inputs_) {
      if (results.contains(name)) results[name] = values.at(name);
    }
    return results;
  }

  Names cpu_operators() const override { return operators_off_npu(*session_); }

  std::filesystem::path finish_profile() const override {
    const StatusCheck check{label_};
    OrtAllocator* allocator = nullptr;
    char* name = nullptr;
    check(api().GetAllocatorWithDefaultOptions(&allocator));
    check(api().SessionEndProfiling(session_.get(), allocator, &name));
    std::filesystem::path path = name;
    check(api().AllocatorFree(allocator, name));
    return path;
  }

 private:
  std::shared_ptr<OrtSession> session_;
  Names inputs_;
  Names outputs_;
  std::string label_;
};

std::mutex pool_mutex;

std::shared_ptr<OrtMemoryInfo> pool_memory() {
  OrtMemoryInfo* memory = nullptr;
  StatusCheck{"a pool of memory"}(api().CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
  return {memory, api().ReleaseMemoryInfo};
}

}  // namespace

SharedPool::SharedPool() : lock_(pool_mutex), memory_(pool_memory()) {
  StatusCheck{"a pool of memory"}(api().CreateAndRegisterAllocator(onnxruntime().env, memory_.get(), nullptr));
}

SharedPool::~SharedPool() { api().ReleaseStatus(api().UnregisterAllocator(onnxruntime().env, memory_.get())); }

std::shared_ptr<const Backend> load_into_onnxruntime(const Graph& graph, const SessionOptions& options) {
  return std::make_shared<OnnxRuntimeBackend>(graph, options);
}

}  // namespace detquant
