#include "deploy/coded_edges.hpp"

#include "detector/feed.hpp"
#include "graph/operators.hpp"

namespace detquant {

Coding pixel_coding(const Preprocess& preprocess, bool symmetric) {
  float low = 0;
  float high = 0;
  for (std::size_t colour = 0; colour < 3; ++colour) {
    low = std::min(low, -preprocess.mean[colour] / preprocess.std[colour]);
    high = std::max(high, (255 - preprocess.mean[colour]) / preprocess.std[colour]);
  }
  return covering(low, high, symmetric);
}

std::map<std::string, Coding> known_codings(const ImageInput& input, const Preprocess& preprocess, bool symmetric) {
  std::map<std::string, Coding> codings;
  for (const Slot& slot : input.slots()) {
    const Feed* feed = input.feed_of(slot);
    if (!feed || !feed->images().empty()) {
      codings[slot.name] = pixel_coding(feed ? feed->own_preprocess(preprocess, slot) : preprocess, symmetric);
    } else if (const std::optional<Coding> codes = feed->codes(); codes && (!symmetric || codes->zero == -INT8_MIN)) {
      codings[slot.name] = *codes;
    }
  }
  return codings;
}

std::optional<Coding> first_rounding(const Graph& graph, const std::string& input) {
  const Links links(graph);
  for (const Node* reader : links.readers(input)) {
    if (const std::optional<StatedCoding> stated = stated_coding(graph, reader)) return stated->coding;
  }
  return std::nullopt;
}

void code_input(Graph& graph, const std::string& input, DType dtype, Coding coding) {
  Value& port = *std::ranges::find(graph.inputs, input, &Value::name);
  const Value was = port;
  const std::optional<Coding> own = edge_coding(graph, Links(graph), was);
  if (was.dtype == dtype && own) return;
  Builder builder(graph);
  const std::string inside = builder.fresh(was.name + "_inside");
  rename(graph, was.name, inside);
  port = {was.name, dtype, was.shape};

  const Links links(graph);
  const Coder coder(builder, dtype);
  const Node* rounding = links.sole_reader(inside);
  const auto is_as_wanted = [&](const Node* node) { return stated_coding(graph, node) == StatedCoding{coding, dtype}; };
  if (size_of(was.dtype) == 1) {
    const Coding kept = unsigned_coding(own.value_or(Coding{}), was.dtype);
    Coder(builder, was.dtype).quantize(coder.dequantize(was.name, kept), kept, inside);
  } else if (was.dtype != DType::float32) {
    builder.add("Cast", {coder.dequantize(was.name, coding)}, {{"to", static_cast<std::int64_t>(was.dtype)}}, inside);
  } else if (is_as_wanted(rounding) && std::ranges::all_of(links.readers(rounding->output()), is_as_wanted)) {
    const std::string codes = rounding->output();
    for (Node& node : graph.nodes) std::ranges::replace(node.inputs, codes, was.name);
  } else {
    coder.dequantize(was.name, coding, inside);
  }
  builder.finish();
}

void code_output(Graph& graph, std::size_t index, DType dtype, Coding coding) {
  const Links links(graph);
  Value& port = graph.outputs[index];
  const Node* maker = links.producer(port.name);
  const bool has_codes = stated_coding(graph, maker) == StatedCoding{coding, dtype} &&
                         links.producer(maker->inputs[0]) && !links.is_output(maker->inputs[0]);
  Builder builder(graph);
  port = {has_codes ? maker->inputs[0] : Coder(builder, dtype).quantize(port.name, coding), dtype, port.shape};
  builder.finish();
}

}  // namespace detquant
