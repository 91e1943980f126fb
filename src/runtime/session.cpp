#include "runtime/session.hpp"

#include "core/fail.hpp"
#include "runtime/backend.hpp"
#include "runtime/litert_api.hpp"
#include "runtime/onnxruntime.hpp"
#include "runtime/onnxruntime_providers.hpp"
#include "runtime/openvino_api.hpp"
#include "runtime/qnn.hpp"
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

Names Session::cpu_operators() const { return backend_->cpu_operators(); }

const Tensor& input_value(const Tensors& values, const std::string& name, const std::string& label) {
  const auto found = values.find(name);
  if (found == values.end()) fail("{}: there is no value for its input '{}'", label, name);
  return found->second;
}

Engine engine_of(const RunOptions& run, Runtime usual) {
  Engine engine{run.runtime.value_or(run.provider.empty() ? usual : Runtime::ort), run.provider};
  if (!run.provider.empty() && engine.runtime != Runtime::ort)
    fail("--provider is an option of ONNX Runtime, and cannot go with another --runtime");
  for (const std::string& option : run.provider_options) {
    const std::size_t equals = option.find('=');
    if (equals == 0 || equals == std::string::npos) fail("--provider-option takes KEY=VALUE, not '{}'", option);
    engine.options[option.substr(0, equals)] = option.substr(equals + 1);
  }
  const bool takes_options =
      engine.runtime == Runtime::ort ? !is_cpu_provider(engine.provider) : engine.runtime != Runtime::litert;
  if (!engine.options.empty() && !takes_options)
    fail("--provider-option goes with a --provider, or with --runtime qnn or openvino");
  return engine;
}

std::string runtime_name(const Engine& engine) {
  if (engine.runtime == Runtime::qnn) return qnn_name();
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
