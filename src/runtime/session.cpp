#include "runtime/session.hpp"

#include "core/fail.hpp"
#include "runtime/backend.hpp"
#include "runtime/litert_api.hpp"
#include "runtime/onnxruntime.hpp"
#include "runtime/onnxruntime_providers.hpp"
#include "runtime/openvino_api.hpp"
#include "runtime/stages.hpp"

namespace detquant {

Session::Session(const Graph& graph, const SessionOptions& options) : backend_(load_stages(graph, options)) {
  if (backend_) return;
  const Runtime runtime = options.engine.runtime;
  backend_ = runtime == Runtime::openvino ? load_into_openvino(graph, options)
             : runtime == Runtime::litert ? load_into_litert(graph, options)
                                          : load_into_onnxruntime(graph, options);
}

Tensors Session::run(const Tensors& values) const { return backend_->run(values); }

std::filesystem::path Session::finish_profile() const { return backend_->finish_profile(); }

const Tensor& input_value(const Tensors& values, const std::string& name, const std::string& label) {
  const auto found = values.find(name);
  if (found == values.end()) fail("{}: there is no value for its input '{}'", label, name);
  return found->second;
}

std::string runtime_name(const Engine& engine) {
  if (engine.runtime == Runtime::openvino) return "OpenVINO " + openvino().version;
  if (engine.runtime == Runtime::litert) return "LiteRT " + litert().version;
  check_provider(engine.provider);
  const std::string name = "ONNX Runtime " + onnxruntime().version;
  return engine.provider.empty() ? name : fmt::format("{} ({})", name, engine.provider);
}

bool is_installed(Runtime runtime) {
  try {
    return !runtime_name({runtime}).empty();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace detquant
