#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "detquant/options.hpp"

namespace detquant {

struct Stage;

using ProviderOptions = std::map<std::string, std::string>;

/// What runs a model.
struct Engine {
  Runtime runtime = Runtime::ort;
  std::string provider;  ///< Of ONNX Runtime. Empty for the CPU.
  ProviderOptions options;
  /// The TFLite file that the model was read from, or the parts of its chain. They are run in place of the graph.
  std::shared_ptr<const std::string> file;
  std::shared_ptr<const std::vector<Stage>> stages;

  Engine for_other_graph() const { return {runtime, provider, options}; }
};

/// The one that the options name, else `usual`. Fails if they contradict each other.
Engine engine_of(const RunOptions& run, Runtime usual);

/// Pinned, since litert_api.hpp declares its C interface by hand.
constexpr std::string_view litert_requirement = "ai-edge-litert==2.4.1";

/// Such as "ONNX Runtime 1.32.0". Fails, and says how to install it, if the runtime is missing.
std::string runtime_name(const Engine& engine = {});

bool is_installed(Runtime runtime);

}  // namespace detquant
