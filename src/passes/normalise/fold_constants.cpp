// A node that reads only constants, or only the shape of a tensor that never changes shape, becomes a constant.
#include "formats/onnx/onnx.hpp"
#include "graph/edit.hpp"
#include "passes/normalise/normalise.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

bool may_fold(const Node& node) {
  // Quantized weights stay quantized, and a sequence is no tensor.
  return node.domain.empty() &&
         !node.is_any({"Constant", "QuantizeLinear", "DequantizeLinear", "Bernoulli", "Multinomial"}) &&
         !node.op.starts_with("Random") && node.op.find("Sequence") == std::string::npos;
}

bool fold_once(Graph& graph) {
  const bool reads_shapes = std::ranges::any_of(graph.nodes, [](const Node& node) { return node.is("Shape"); });
  const Shapes shapes = reads_shapes ? infer_static_shapes(graph) : Shapes{};
  Graph known = graph;
  Builder stand_ins(known);
  NameSet folded;
  for (Node& node : known.nodes) {
    if (node.is("Shape") && shapes.contains(node.inputs[0])) {
      node.inputs[0] = stand_ins.constant(Tensor(DType::uint8, shapes.at(node.inputs[0]).shape));
    }
    const auto is_known = [&](const std::string& name) { return known.constant(name) || folded.contains(name); };
    if (may_fold(node) && std::ranges::all_of(node.reads(), is_known))
      folded.insert(node.outputs.begin(), node.outputs.end());
  }
  folded.erase("");
  if (folded.empty()) return false;

  const Tensors values = run_once(slice(known, {}, {folded.begin(), folded.end()}), {});
  const auto has_value = [&](const std::string& name) { return name.empty() || values.contains(name); };
  const std::size_t count =
      std::erase_if(graph.nodes, [&](const Node& node) { return std::ranges::all_of(node.outputs, has_value); });
  graph.constants.insert(values.begin(), values.end());
  tidy(graph);
  return count > 0;
}

}  // namespace

void fold_constants(Graph& graph) {
  // Each round can make more shapes known.
  while (fold_once(graph)) {
  }
}

}  // namespace detquant
