#include "autograd/decode.hpp"

#include "passes/storage/fp16.hpp"

namespace detquant {

Decoded add_decode(Graph& graph, const Head& head) {
  Builder builder(graph);
  // An FP16 output would stop the gradients, so the decode reads what comes before its Cast.
  for (Node& node : graph.nodes) {
    if (casts_to_fp16(node)) node = {"Identity", node.inputs, node.outputs, {}, node.name};
  }
  Decoder decoder(builder);
  Decoded decoded = head.candidates.decode(decoder);
  graph.outputs.insert(graph.outputs.end(), {{decoded.boxes}, {decoded.scores}});
  builder.finish();
  return decoded;
}

DecodedExtras add_extras(Graph& graph, const Head& head) {
  if (!head.candidates.extras) return {};
  Builder builder(graph);
  Decoder decoder(builder);
  DecodedExtras extras = head.candidates.extras(decoder);
  for (const auto& [kind, name] : extras) graph.outputs.push_back({name});
  builder.finish();
  return extras;
}

}  // namespace detquant
