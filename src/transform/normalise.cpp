#include "transform/normalise.hpp"

#include "formats/onnx.hpp"

namespace detquant {

Graph spell_out(Graph graph) {
  if (graph.opset < lowest_opset) graph = raise_opset(graph, lowest_opset);
  expand_integer_operators(graph);
  return graph;
}

Graph normalise(Graph graph, LearnedScales* learned) {
  graph = spell_out(std::move(graph));
  widen_halves(graph);
  drop_dynamic_quantization(graph);
  fold_constants(graph);
  drop_identities(graph);
  LearnedScales scales = drop_static_quantization(graph);
  if (learned) *learned = std::move(scales);
  fold_padding(graph);
  unify_hard_swish(graph);
  fold_affine(graph);
  lower_opset(graph);
  return graph;
}

}  // namespace detquant
