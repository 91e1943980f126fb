// Conv -> activation -> Split(channels)   becomes   a Conv and an activation for each part
// With channels last a Split copies a few bytes at a time, and the parts can now have ranges of their own.
#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "passes/speed/speed.hpp"

namespace detquant {
namespace {

/// The convolution and then its activation's nodes, if only `reader` uses what they make.
std::vector<const Node*> layer_before(const Graph& graph, const Links& links, const Node& reader) {
  const Node* last = links.producer(reader.inputs[0]);
  if (!last || links.sole_reader(last->output()) != &reader) return {};
  std::vector<const Node*> layer{last};
  if (const Node* gate = swish_gate(links, *last)) layer = {links.producer(gate->inputs[0]), gate, last};
  if (last->is_any({"Relu", "LeakyRelu"})) layer = {links.producer(last->inputs[0]), last};
  const Node* conv = layer.front();
  if (!conv || !is_dense_conv(graph, *conv) || links.is_output(conv->output())) return {};
  return links.readers(conv->output()).size() <= std::max<std::size_t>(1, layer.size() - 1)
             ? layer
             : std::vector<const Node*>{};
}

}  // namespace

void split_convolutions(Graph& graph, const Shapes& shapes) {
  const Links links(graph);
  Builder builder(graph);
  for (const Node& split : graph.nodes) {
    const std::vector<const Node*> layer =
        split.is("Split") ? layer_before(graph, links, split) : std::vector<const Node*>{};
    if (layer.empty()) continue;
    const Tensor& weights = graph.constants.at(layer.front()->inputs[1]);
    const std::vector<float> bias = conv_bias(graph, *layer.front());
    const std::int64_t filter_size = weights.size() / weights.shape()[0];
    for (std::size_t part = 0; part < split.outputs.size(); ++part) {
      const std::optional<Ints> channels = picked_channels(graph, shapes, split, split.outputs[part]);
      if (!channels || channels->empty()) continue;
      const auto rows = [&](std::span<const float> all, std::int64_t width) {
        return std::vector<float>(all.begin() + channels->front() * width,
                                  all.begin() + (channels->back() + 1) * width);
      };
      Shape shape = weights.shape();
      shape[0] = std::ssize(*channels);
      std::map<std::string, std::string> renamed;
      for (const Node* original : layer) {
        Node node = *original;
        node.name = builder.fresh(node.name + "_part" + std::to_string(part));
        for (std::string& input : node.inputs) input = renamed.contains(input) ? renamed[input] : input;
        if (original == layer.front()) {
          node.inputs = {node.inputs[0],
                         builder.constant(Tensor(shape, rows(weights.values<float>(), filter_size)), node.inputs[1]),
                         builder.constant(Tensor::list(rows(bias, 1)), node.name + "_bias")};
        }
        node.outputs[0] = renamed[original->output()] =
            original == layer.back() ? split.outputs[part]
                                     : builder.fresh(node.output() + "_part" + std::to_string(part));
        builder.add(std::move(node));
      }
    }
  }
  builder.finish();
}

}  // namespace detquant
