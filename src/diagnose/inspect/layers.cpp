#include "diagnose/inspect/layers.hpp"

#include "detector/anatomy.hpp"
#include "graph/operators.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

std::size_t count(const Graph& graph, bool integer_only) {
  const Links links(graph);
  return std::ranges::count_if(graph.nodes, [&](const Node& node) {
    const Tensor* weights = !integer_only || multiplies_integers(node) ? learned_weights(graph, links, node) : nullptr;
    const std::int64_t groups = node.integer("group", 1);
    return weights && (groups == 1 || weights->size() != groups);
  });
}

}  // namespace

std::size_t count_layers(const Graph& graph) { return count(graph, false); }

std::size_t count_integer_layers(const Graph& graph) { return count(as_optimised(graph), true); }

}  // namespace detquant
