#pragma once

#include <variant>
#include <vector>

#include "graph/graph.hpp"
#include "graph/shapes.hpp"

namespace detquant {

/// Changes a graph in place. The second kind is given the shapes that the graph has as it comes in.
using Pass = std::variant<void (*)(Graph&), void (*)(Graph&, const Shapes&)>;
using Passes = std::vector<Pass>;

/// Runs these passes in the order of the list in passes.cpp, and returns the names of those that changed the graph.
/// `sample` gives the shapes, and may be empty if no pass needs them.
Names run_passes(Graph& graph, const Passes& passes, const Tensors& sample = {});

}  // namespace detquant
