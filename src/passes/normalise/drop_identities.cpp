// x -> Identity -> y -> readers   becomes   x -> readers
// So do Dropout, which does nothing at inference, a Concat of one, and a Cast to the type that x has.
#include "formats/onnx/onnx.hpp"
#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "passes/normalise/normalise.hpp"

namespace detquant {

void drop_identities(Graph& graph) {
  const bool casts = std::ranges::any_of(graph.nodes, [](const Node& node) { return node.is("Cast"); });
  const Shapes shapes = casts ? infer_static_shapes(graph) : Shapes{};
  const auto does_nothing = [&](const Node& node) {
    if (node.is("Cast")) {
      const auto source = shapes.find(node.inputs[0]);
      return source != shapes.end() && source->second.dtype == static_cast<DType>(node.integer("to", 0));
    }
    if (is_joint(node)) return false;
    return node.is_any({"Identity", "Dropout"}) || (node.is("Concat") && node.inputs.size() == 1);
  };
  std::map<std::string, std::string> originals;
  for (Node& node : graph.nodes) {
    for (std::string& input : node.inputs) {
      if (const auto found = originals.find(input); found != originals.end()) input = found->second;
    }
    if (does_nothing(node)) originals[node.output()] = node.inputs[0];
  }
  tidy(graph);
}

}  // namespace detquant
