#pragma once

#include <map>
#include <string>

#include "core/workers.hpp"
#include "execute/samples.hpp"
#include "graph/shapes.hpp"

namespace detquant {

/// The nodes of a float32 graph that could run in FP16 but should not, each with one of the reasons of `KeptNodes`.
/// `patterns` name more of them, as --keep-float does. Those of integer kernels are among them, with no reason.
std::map<const Node*, std::string> choose_float_nodes(const Graph& graph, const Shapes& shapes, const Samples& samples,
                                                      const Names& patterns, const Workers& workers);

}  // namespace detquant
