#pragma once

#include <vector>

#include "graph/graph.hpp"
#include "graph/links.hpp"

namespace detquant {

/// It is a Softmax, or the last node of one that is written out.
bool ends_softmax(const Links& links, const Node& node);

/// It multiplies by trained weights. The fixed sum that turns a softmax into a distance does not count.
bool is_learned(const Graph& graph, const Links& links, const Node& node);

/// The body is the learned layers and all that feeds them. The tail is the decode after it.
struct Anatomy {
  std::vector<bool> in_body;  ///< For each node.
  Names head_inputs;          ///< The outputs of the last learned layers: those that feed no other.
  Names tail_nodes;
};

Anatomy find_anatomy(const Graph& graph);

}  // namespace detquant
