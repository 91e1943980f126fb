// DQ -> Concat -> Q -> DQ   becomes   DQ -> Concat
// where all of them have one scale, so that the second rounding changes nothing. The same holds after any operator that
// only picks values. OpenVINO carries the first DQ past it, and would spend a pass on the second Q.
#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "passes/storage/storage.hpp"

namespace detquant {

bool picks_values(const Node& node) {
  return rearranges(node) || node.is_any({"Concat", "MaxPool"}) ||
         (node.is("Resize") && node.text("mode", "nearest") == "nearest");
}

void drop_rounding_after_moves(Graph& graph, const Shapes& /*shapes*/) {
  const Links links(graph);
  const auto comes_as = [&](const std::string& tensor, const QParams& qparams) {
    const Node* maker = links.producer(tensor);
    return maker && maker->is("DequantizeLinear") && qparams_of(graph, *maker) == qparams;
  };
  Builder builder(graph);
  for (const Node& node : graph.nodes) {
    if (!picks_values(node)) continue;
    const Names sources = node.is("Concat") ? node.inputs : Names{node.inputs[0]};
    Node direct = node;
    for (std::string& output : direct.outputs) {
      const Node* rounding = links.sole_reader(output);
      const Node* back = rounding && rounding->is("QuantizeLinear") ? links.sole_reader(rounding->output()) : nullptr;
      const std::optional<QParams> qparams = back ? qparams_of(graph, *back) : std::nullopt;
      if (qparams && std::ranges::all_of(sources, [&](const std::string& name) { return comes_as(name, *qparams); }))
        output = back->output();
    }
    if (direct.outputs != node.outputs) builder.add(std::move(direct));
  }
  builder.finish();
}

}  // namespace detquant
