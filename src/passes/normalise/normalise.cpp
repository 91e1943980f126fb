#include "passes/normalise/normalise.hpp"

#include "formats/onnx/onnx.hpp"
#include "passes/passes.hpp"

namespace detquant {

Graph spell_out(Graph graph) {
  if (graph.opset < lowest_opset) graph = raise_opset(graph, lowest_opset);
  run_passes(graph, {expand_integer_operators});
  return graph;
}

Graph normalise(Graph graph, LearnedScales* learned) {
  graph = spell_out(std::move(graph));
  run_passes(graph, {widen_fp16, drop_dynamic_quantization, fold_constants, drop_identities});
  LearnedScales scales = drop_static_quantization(graph);
  if (learned) *learned = std::move(scales);
  run_passes(graph, {fold_padding, unify_hard_swish, fold_affine, lower_opset});
  return graph;
}

}  // namespace detquant
