#pragma once

#include <memory>
#include <string>
#include <vector>

#include "detquant/options.hpp"

namespace detquant {

struct Stage;

/// What runs a model.
struct Engine {
  Runtime runtime = Runtime::ort;
  std::string provider;  ///< Of ONNX Runtime. Empty for the CPU.
  /// The TFLite file that the model was read from, or the parts of its chain. They are run in place of the graph.
  std::shared_ptr<const std::string> file;
  std::shared_ptr<const std::vector<Stage>> stages;

  Engine for_other_graph() const { return {runtime, provider}; }
};

/// Pinned, since litert_api.hpp declares its C interface by hand.
constexpr std::string_view litert_requirement = "ai-edge-litert==2.4.1";

/// Such as "ONNX Runtime 1.32.0". Fails, and says how to install it, if the runtime is missing.
std::string runtime_name(const Engine& engine = {});

bool is_installed(Runtime runtime);

}  // namespace detquant
