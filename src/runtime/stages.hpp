#pragma once

#include <map>

#include "runtime/backend.hpp"

namespace detquant {

/// One model of a chain, as it really runs.
struct Stage {
  Graph graph;
  std::shared_ptr<const std::string> file;   ///< As in Engine.
  std::map<std::string, std::string> names;  ///< For each of its inputs and outputs: the tensor of the merged graph.
};

/// Runs the engine's stages in turn. Null unless they give all the graph's outputs.
std::shared_ptr<const Backend> load_stages(const Graph& graph, const SessionOptions& options);

}  // namespace detquant
