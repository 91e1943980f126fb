// x -> Reshape -> Transpose -> Reshape -> Slice   becomes   x -> Gather(channels)
// for any run of rearrangements that turns out to only pick channels. Each channel can then keep a scale of its own.
#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "passes/speed/speed.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// The source's channel behind each channel, if every element keeps its image, row and column.
std::optional<Ints> channels_of(const Tensor& places, const Shape& source) {
  const Shape& shape = places.shape();
  const auto values = places.values<std::int32_t>();
  const std::int64_t area = shape[2] * shape[3];
  Ints channels(shape[1]);
  for (std::int64_t plane = 0; plane < shape[0] * shape[1]; ++plane) {
    const std::int64_t channel = channels[plane % shape[1]] = values[plane % shape[1] * area] / area;
    for (std::int64_t at = 0; at < area; ++at) {
      if (channel >= source[1] || values[plane * area + at] != (plane / shape[1] * source[1] + channel) * area + at)
        return std::nullopt;
    }
  }
  return channels;
}

}  // namespace

void gather_shuffles(Graph& graph, const Shapes& shapes) {
  const Links links(graph);
  Builder builder(graph);
  const auto is_move = [&](const Node* node) { return node && rearranges_statically(graph, *node); };
  for (const Node& node : graph.nodes) {
    if (!is_move(&node)) continue;
    std::string whole = node.inputs[0];
    bool transposes = node.is("Transpose");
    for (const Node* earlier = links.producer(whole);
         is_move(earlier) && !(transposes && shapes.at(whole).is_feature_map()); earlier = links.producer(whole)) {
      transposes = transposes || earlier->is("Transpose");
      whole = earlier->inputs[0];
    }
    const TensorType& source = shapes.at(whole);
    if (!transposes || !source.is_feature_map()) continue;
    for (const std::string& output : node.outputs) {
      Shape shape = shapes.at(output).shape;
      if (shape.size() != 4) continue;
      shape[1] = source.shape[1];
      if (shape != source.shape) continue;
      if (const auto channels = channels_of(trace_places(graph, whole, source.shape, output), source.shape))
        builder.gather(whole, 1, *channels, output);
    }
  }
  builder.finish();
}

}  // namespace detquant
