// Gather(Concat(Gather(a), b))   becomes   Gather(Concat(a, b))
// where the inner Gather only strips the channels that padding added, and nothing else reads the Concat.

#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "graph/permute.hpp"
#include "passes/speed/speed.hpp"

namespace detquant {

void merge_gathers(Graph& graph, const Shapes& shapes) {
  const Links links(graph);
  Builder builder(graph);
  const auto gathered = [&](const Node* node) {
    return node && node->is("Gather") ? picked_channels(graph, shapes, *node, node->output()) : std::nullopt;
  };
  for (const Node& node : graph.nodes) {
    const auto& readers = links.readers(node.output());
    if (!node.is("Concat") || node.axis(0, 4) != 1 || links.is_output(node.output())) continue;
    if (!std::ranges::all_of(readers, [&](const Node* reader) { return gathered(reader).has_value(); })) continue;
    Node wide = node;
    Ints places;  // Of each old channel in the new Concat.
    std::int64_t width = 0;
    for (std::string& input : wide.inputs) {
      const std::int64_t count = shapes.at(input).shape[1];
      const std::optional<Ints> inner = gathered(links.producer(input));
      if (inner == arange(0, count)) input = links.producer(input)->inputs[0];
      for (std::int64_t channel = 0; channel < count; ++channel) places.push_back(width + channel);
      width += shapes.at(input).shape[1];
    }
    if (wide.inputs == node.inputs) continue;
    builder.add(wide);
    for (const Node* reader : readers) {
      Ints channels = gathered(reader).value_or(Ints{});
      for (std::int64_t& channel : channels) channel = places[channel];
      builder.gather(node.output(), 1, channels, reader->output());
    }
  }
  builder.finish();
}

}  // namespace detquant
