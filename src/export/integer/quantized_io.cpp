#include "export/integer/quantized_io.hpp"

#include "detector/preprocess/feed.hpp"
#include "graph/operators.hpp"

namespace detquant {

QParams pixel_qparams(const Preprocess& preprocess, bool symmetric) {
  float low = 0;
  float high = 0;
  for (std::size_t colour = 0; colour < 3; ++colour) {
    low = std::min(low, -preprocess.mean[colour] / preprocess.std[colour]);
    high = std::max(high, (255 - preprocess.mean[colour]) / preprocess.std[colour]);
  }
  return spread_over(low, high, symmetric);
}

std::map<std::string, QParams> known_qparams(const ImageInput& input, const Preprocess& preprocess, bool symmetric) {
  std::map<std::string, QParams> known;
  for (const Slot& slot : input.slots()) {
    const Feed* feed = input.feed_of(slot);
    if (!feed || !feed->images().empty()) {
      known[slot.name] = pixel_qparams(feed ? feed->own_preprocess(preprocess, slot) : preprocess, symmetric);
    } else if (const auto own = feed->uint8_qparams(); own && (!symmetric || own->zero_point == -INT8_MIN)) {
      known[slot.name] = *own;
    }
  }
  return known;
}

void quantize_input(Graph& graph, const std::string& input, DType dtype, QParams qparams) {
  Value& port = *std::ranges::find(graph.inputs, input, &Value::name);
  const Value was = port;
  const std::optional<QParams> own = edge_qparams(graph, Links(graph), was);
  if (was.dtype == dtype && own) return;
  Builder builder(graph);
  const std::string inside = builder.fresh(was.name + "_inside");
  rename(graph, was.name, inside);
  port = {was.name, dtype, was.shape};

  const Links links(graph);
  const IntegerBuilder qdq(builder, dtype);
  const Node* rounding = links.sole_reader(inside);
  const auto is_as_wanted = [&](const Node* node) {
    return stated_qparams(graph, node) == StatedQParams{qparams, dtype};
  };
  if (size_of(was.dtype) == 1) {
    const QParams kept = as_unsigned(own.value_or(QParams{}), was.dtype);
    IntegerBuilder(builder, was.dtype).quantize(qdq.dequantize(was.name, kept), kept, inside);
  } else if (was.dtype != DType::float32) {
    builder.add("Cast", {qdq.dequantize(was.name, qparams)}, {{"to", static_cast<std::int64_t>(was.dtype)}}, inside);
  } else if (is_as_wanted(rounding) && std::ranges::all_of(links.readers(rounding->output()), is_as_wanted)) {
    const std::string integers = rounding->output();
    for (Node& node : graph.nodes) std::ranges::replace(node.inputs, integers, was.name);
  } else {
    qdq.dequantize(was.name, qparams, inside);
  }
  builder.finish();
}

void quantize_output(Graph& graph, std::size_t index, DType dtype, QParams qparams) {
  const Links links(graph);
  Value& port = graph.outputs[index];
  const Node* maker = links.producer(port.name);
  const bool is_dequantized = stated_qparams(graph, maker) == StatedQParams{qparams, dtype} &&
                              links.producer(maker->inputs[0]) && !links.is_output(maker->inputs[0]);
  Builder builder(graph);
  port = {is_dequantized ? maker->inputs[0] : IntegerBuilder(builder, dtype).quantize(port.name, qparams), dtype,
          port.shape};
  builder.finish();
}

}  // namespace detquant
