// x -> space to depth by 2 -> Conv(k x k)   becomes   x -> Conv(2k x 2k, stride 2)
// YOLOX and early YOLOv5 open with this, as four strided slices that cost more than the convolution's share of them.
#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "passes/speed/speed.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// The one tensor that `tensor` is pieced together from, else `tensor` itself.
std::string whole_behind(const Graph& graph, const Links& links, const std::string& tensor) {
  const Node* node = links.producer(tensor);
  if (node && node->is("Concat")) {
    NameSet wholes;
    for (const std::string& input : node->inputs) wholes.insert(whole_behind(graph, links, input));
    return wholes.size() == 1 ? *wholes.begin() : tensor;
  }
  return node && rearranges_statically(graph, *node) ? whole_behind(graph, links, node->inputs[0]) : tensor;
}

/// Each channel's first place in the source, if each is that source at every second row and column.
std::optional<Ints> phases(const Tensor& places, const Shape& source) {
  const Shape& shape = places.shape();
  const auto values = places.values<std::int32_t>();
  Ints firsts;
  for (std::int64_t channel = 0; channel < shape[1]; ++channel) {
    const std::int32_t* plane = &values[channel * shape[2] * shape[3]];
    for (std::int64_t at = 0; at < shape[2] * shape[3]; ++at) {
      if (plane[at] != plane[0] + 2 * (at / shape[3] * source[3] + at % shape[3])) return std::nullopt;
    }
    firsts.push_back(plane[0]);
  }
  return firsts;
}

}  // namespace

void fold_focus(Graph& graph, const Shapes& shapes) {
  const Links links(graph);
  Builder builder(graph);
  for (const Node& node : graph.nodes) {
    if (!is_plain_conv(graph, node) || node.text("auto_pad", "NOTSET") != "NOTSET") continue;
    const ConvGeometry conv = conv_geometry(node, shapes);
    const std::string whole = whole_behind(graph, links, node.inputs[0]);
    const Shape& source = shapes.at(whole).shape;
    const Shape& input = shapes.at(node.inputs[0]).shape;
    if (source != Shape{input[0], input[1] / 4, input[2] * 2, input[3] * 2} || conv.groups != 1 ||
        conv.dilation != ConvGeometry::Pair{1, 1})
      continue;
    const std::optional<Ints> firsts = phases(trace_places(graph, whole, source, node.inputs[0]), source);
    if (!firsts) continue;

    const auto [rows, columns] = conv.kernel;
    const auto weights = graph.constants.at(node.inputs[1]).values<float>();
    Tensor wide(DType::float32, {conv.filters, source[1], 2 * rows, 2 * columns});
    for (std::int64_t index = 0; index < std::ssize(weights); ++index) {
      const std::int64_t first = (*firsts)[index / conv.taps() % input[1]];
      const std::int64_t channel = index / conv.filter_size() * source[1] + first / (source[2] * source[3]);
      const std::int64_t row = 2 * (index / columns % rows) + first / source[3] % source[2];
      const std::int64_t column = 2 * (index % columns) + first % source[3];
      wide.writable<float>()[(channel * 2 * rows + row) * 2 * columns + column] += weights[index];
    }
    Ints pads = node.attribute("pads", Ints(4));
    for (std::int64_t& pad : pads) pad *= 2;
    Node folded = node;
    folded.inputs[0] = whole;
    folded.inputs[1] = builder.constant(wide, node.inputs[1]);
    folded.attributes = {{"kernel_shape", Ints{2 * rows, 2 * columns}},
                         {"strides", Ints{2 * conv.stride[0], 2 * conv.stride[1]}},
                         {"pads", pads}};
    builder.add(std::move(folded));
  }
  builder.finish();
}

}  // namespace detquant
