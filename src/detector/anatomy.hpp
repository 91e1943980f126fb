#pragma once

#include <vector>

#include "graph/graph.hpp"
#include "graph/links.hpp"
#include "runtime/trace.hpp"

namespace detquant {

/// It is a Softmax, or the last node of one that is written out.
bool ends_softmax(const Links& links, const Node& node);

/// The trained weights that the node multiplies by, if any. A decode's fixed weights, as in DFL, do not count.
const Tensor* learned_weights(const Graph& graph, const Links& links, const Node& node);

inline bool is_learned(const Graph& graph, const Links& links, const Node& node) {
  return learned_weights(graph, links, node) != nullptr;
}

/// The body is the learned layers and all that feeds them. The tail is the decode after it.
struct Anatomy {
  std::vector<bool> in_body;  ///< For each node.
  Names head_inputs;          ///< The outputs of the last learned layers: those that feed no other.
  Names tail_nodes;
};

Anatomy find_anatomy(const Graph& graph);

/// All shapes, and the values of all but the feature maps inside the body, which are large and say nothing of the head.
Trace trace_decode(const Graph& graph, const Tensors& inputs);

/// The tensors of the decode that hold a sigmoid's or a softmax's results as they are, alone or among other numbers.
NameSet holding_scores(const Graph& graph);

/// One of its outputs holds such scores beside numbers of another kind.
bool joins_scores_with_others(const Graph& graph);

}  // namespace detquant
