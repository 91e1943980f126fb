#include "runtime/session.hpp"

#include "runtime/backend.hpp"
#include "runtime/onnxruntime.hpp"

namespace detquant {

Session::Session(const Graph& graph, const SessionOptions& options) : backend_(load_into_onnxruntime(graph, options)) {}

Tensors Session::run(const Tensors& values) const { return backend_->run(values); }

std::filesystem::path Session::finish_profile() const { return backend_->finish_profile(); }

std::string runtime_name(const Engine& /*engine*/) { return "ONNX Runtime " + onnxruntime().version; }

}  // namespace detquant
