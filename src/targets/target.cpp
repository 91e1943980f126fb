#include "targets/target.hpp"

#include "runtime/trace.hpp"

namespace detquant {

void apply_rewrites(Graph& graph, const std::vector<Rewrite>& rewrites, const Tensors& sample) {
  Shapes shapes;
  std::vector<Names> traced_wiring;
  for (const Rewrite& rewrite : rewrites) {
    std::vector<Names> wiring;
    for (const Node& node : graph.nodes) wiring.push_back(node.inputs);
    if (wiring != traced_wiring) shapes = trace_shapes(graph, sample);
    traced_wiring = std::move(wiring);
    rewrite(graph, shapes);
  }
}

}  // namespace detquant
