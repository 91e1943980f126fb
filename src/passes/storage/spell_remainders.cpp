// TopK's places -> Mod(n)   becomes   places - places / n * n
// End-to-end heads find the class in that way, and TensorRT 8.2 has no Mod. The two differ only for negative numbers.
#include "graph/edit.hpp"
#include "passes/storage/storage.hpp"

namespace detquant {

void spell_remainders(Graph& graph) {
  const Links links(graph);
  Builder builder(graph);
  for (const Node& node : graph.nodes) {
    const Node* maker = node.is("Mod") ? links.producer(node.inputs[0]) : nullptr;
    if (!maker || !maker->is("TopK") || maker->outputs[1] != node.inputs[0] || !(graph.scalar_input(node, 1) > 0.F))
      continue;
    const std::string whole = builder.add("Mul", {builder.add("Div", node.inputs), node.inputs[1]});
    builder.add("Sub", {node.inputs[0], whole}, {}, node.output());
  }
  builder.finish();
}

}  // namespace detquant
