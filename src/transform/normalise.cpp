#include "transform/normalise.hpp"

#include "formats/onnx.hpp"

namespace detquant {

Graph normalise(Graph graph) {
  if (graph.opset < lowest_opset) graph = raise_opset(graph, lowest_opset);
  widen_halves(graph);
  fold_constants(graph);
  drop_identities(graph);
  fold_padding(graph);
  unify_hard_swish(graph);
  fold_affine(graph);
  lower_opset(graph);
  return graph;
}

}  // namespace detquant
