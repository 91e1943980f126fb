// A 1x1 depthwise Conv on 16-bit activations   becomes   a 3x3 one whose other weights are 0
// where it has many channels: Qualcomm's compiler crashes on the first, as of onnxruntime-qnn 2.7.
#include "graph/edit.hpp"
#include "passes/storage/storage.hpp"

namespace detquant {
namespace {

/// The most with which it was seen to work.
constexpr std::int64_t most_pointwise_channels = 256;

}  // namespace

void widen_depthwise_kernels(Graph& graph) {
  const Links links(graph);
  const auto dequantized_input = [&](const Node& node, std::size_t input, std::size_t operand) -> const Tensor* {
    const Node* maker = links.producer(node.inputs[input]);
    return maker && maker->is("DequantizeLinear") ? graph.constant_input(*maker, operand) : nullptr;
  };
  for (Node& node : graph.nodes) {
    const std::int64_t channels = node.is("Conv") ? node.integer("group", 1) : 0;
    if (channels <= most_pointwise_channels || node.text("auto_pad", "NOTSET") != "NOTSET") continue;
    const Tensor* zero_point = dequantized_input(node, 0, 2);
    const Tensor* weights = dequantized_input(node, 1, 0);
    if (!zero_point || size_of(zero_point->dtype()) != 2 || !weights || weights->dtype() != DType::int8 ||
        weights->shape() != Shape{channels, 1, 1, 1})
      continue;
    Tensor wide(DType::int8, {channels, 1, 3, 3});
    for (std::int64_t channel = 0; channel < channels; ++channel)
      wide.writable<std::int8_t>()[9 * channel + 4] = weights->values<std::int8_t>()[channel];
    graph.constants.at(links.producer(node.inputs[1])->inputs[0]) = wide;
    Ints pads = node.attribute("pads", Ints(4));
    for (std::int64_t& pad : pads) ++pad;
    node.attributes = {{"group", channels},
                       {"kernel_shape", Ints{3, 3}},
                       {"pads", pads},
                       {"strides", node.attribute("strides", Ints{1, 1})}};
  }
}

}  // namespace detquant
