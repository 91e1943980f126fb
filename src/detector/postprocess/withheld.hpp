#pragma once

#include <optional>
#include <string>

#include "graph/graph.hpp"

namespace detquant {

/// The end of a model, from the first operators that ONNX Runtime cannot run, such as TensorRT's NMS.
struct Withheld {
  Graph graph;
  std::string cause;  ///< The first such operator, for people.
};

/// Takes that end off the graph, whose outputs become what it reads. Fails if learned layers lie behind it.
std::optional<Withheld> withhold_unrunnable(Graph& graph);

/// Puts it back, on a graph with those same outputs.
Graph reattach(Graph graph, const Withheld& withheld);

}  // namespace detquant
