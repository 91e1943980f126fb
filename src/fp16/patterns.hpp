#pragma once

#include "graph/links.hpp"
#include "graph/shapes.hpp"

namespace detquant {

// The parts of a graph that FP16 harms on some input, whatever the samples show.

/// The nodes of each normalisation that is written out in basic operators, from its mean and squares to its division.
std::vector<const Node*> normalisation_nodes(const Graph& graph, const Links& links, const Shapes& shapes);

/// The Q and DQ nodes, the integer layers, and what follows from those alone. An accelerator runs them
/// as integer kernels, so their float type costs nothing.
std::set<const Node*> integer_nodes(const Graph& graph);

/// Those that compute from the sizes of tensors, not from their values. A rounded scale would change a shape.
std::vector<const Node*> size_nodes(const Graph& graph);

}  // namespace detquant
