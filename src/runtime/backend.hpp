#pragma once

#include <filesystem>
#include <memory>

#include "runtime/session.hpp"

namespace detquant {

/// A model loaded into one runtime. Its methods are those of `Session`.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual Tensors run(const Tensors& values) const = 0;
  virtual std::filesystem::path finish_profile() const { return {}; }
  virtual Names cpu_operators() const { return {}; }
};

std::shared_ptr<const Backend> load_into_onnxruntime(const Graph& graph, const SessionOptions& options);
std::shared_ptr<const Backend> load_into_openvino(const Graph& graph, const SessionOptions& options);
std::shared_ptr<const Backend> load_into_litert(const Graph& graph, const SessionOptions& options);

/// Fails if there is none.
const Tensor& input_value(const Tensors& values, const std::string& name, const std::string& label);

}  // namespace detquant
