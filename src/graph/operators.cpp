#include "graph/operators.hpp"

#include <algorithm>
#include <numeric>

namespace detquant {

bool rearranges(const Node& node) {
  return node.is_any({"Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "Slice", "Split", "Gather",
                      "GatherElements", "GatherND", "Tile", "Expand", "DepthToSpace", "SpaceToDepth"});
}

bool rearranges_statically(const Graph& graph, const Node& node) {
  return rearranges(node) && std::all_of(node.inputs.begin() + 1, node.inputs.end(), [&](const std::string& input) {
           return input.empty() || graph.constant(input);
         });
}

bool restates(const Node& node) { return node.is_any({"Identity", "Cast"}) || is_qdq(node); }

bool is_qdq(const Node& node) {
  return node.op == "QuantizeLinear" || node.op == "DequantizeLinear" || node.op == "DynamicQuantizeLinear";
}

bool casts_to_fp16(const Node& node) {
  return node.is("Cast") && static_cast<DType>(node.integer("to", 0)) == DType::float16;
}

bool has_fp16(const Graph& graph) {
  return std::ranges::count(graph.inputs, DType::float16, &Value::dtype) > 0 ||
         std::ranges::any_of(graph.nodes, casts_to_fp16) ||
         std::ranges::any_of(graph.constants, [](const auto& entry) { return entry.second.dtype() == DType::float16; });
}

bool multiplies_integers(const Node& node) {
  static const NameSet operators{"QLinearConv",          "QLinearMatMul", "QGemm",
                                 "ConvInteger",          "MatMulInteger", "MatMulIntegerToFloat",
                                 "DynamicQuantizeMatMul"};
  return operators.contains(node.op);
}

std::optional<QParams> qparams_of(const Graph& graph, const Node& node) {
  const std::optional<float> scale = is_qdq(node) ? graph.scalar_input(node, 1) : std::nullopt;
  const std::optional<float> zero = node.has_input(2) ? graph.scalar_input(node, 2) : 0.F;
  if (!scale || !zero) return std::nullopt;
  return QParams{*scale, static_cast<int>(*zero)};
}

std::optional<QParams> edge_qparams(const Graph& graph, const Links& links, const Value& edge) {
  if (edge.dtype != DType::uint8 && edge.dtype != DType::int8) return std::nullopt;
  const bool is_input = links.producer(edge.name) == nullptr;
  const auto inwards = [&](const std::string& tensor) {
    return !is_input ? links.producer(tensor) : links.readers(tensor).empty() ? nullptr : links.readers(tensor).front();
  };
  const Node* node = inwards(edge.name);
  while (node && (rearranges(*node) || node->is("Identity")))
    node = inwards(is_input ? node->output() : node->inputs[0]);
  return node ? qparams_of(graph, *node) : std::nullopt;
}

bool arrives_channels_last(const Links& links, const std::string& input) {
  const auto& readers = links.readers(input);
  return !readers.empty() && std::ranges::all_of(readers, [&](const Node* reader) {
    return restates(*reader) ? arrives_channels_last(links, reader->output())
                             : reader->is("Transpose") && reader->attribute("perm", Ints{}) == Ints{0, 3, 1, 2};
  });
}

std::optional<Ints> picked_channels(const Graph& graph, const Shapes& shapes, const Node& node,
                                    const std::string& output) {
  if (!node.is_any({"Gather", "Slice", "Split"})) return std::nullopt;
  const TensorType& before = shapes.at(node.inputs[0]);
  const TensorType& after = shapes.at(output);
  if (!before.is_feature_map() || !after.is_feature_map()) return std::nullopt;
  const Tensor* operand = graph.constant_input(node, 1);
  Ints channels(after.shape[1]);
  if (node.is("Slice")) {
    const std::optional<float> axis = graph.scalar_input(node, 3);
    if (!operand || (axis != 1.F && axis != -3.F) || (node.has_input(4) && graph.scalar_input(node, 4) != 1.F))
      return std::nullopt;
    std::iota(channels.begin(), channels.end(), std::max(operand->integers().front(), -before.shape[1]));
  } else if (node.axis(0, 4) != 1) {
    return std::nullopt;
  } else if (node.is("Split")) {
    std::int64_t first = 0;
    for (auto earlier = node.outputs.begin(); *earlier != output; ++earlier) first += shapes.at(*earlier).shape[1];
    std::iota(channels.begin(), channels.end(), first);
  } else {
    if (!operand) return std::nullopt;
    channels = operand->integers();
  }
  for (std::int64_t& channel : channels) channel += channel < 0 ? before.shape[1] : 0;
  return channels;
}

const Node* swish_gate(const Links& links, const Node& node) {
  if (!node.is("Mul")) return nullptr;
  for (const std::size_t side : {0, 1}) {
    const Node* gate = links.producer(node.inputs[side]);
    if (gate && gate->is_any({"Sigmoid", "HardSigmoid"}) && gate->inputs[0] == node.inputs[1 - side] &&
        links.sole_reader(gate->output()))
      return gate;
  }
  return nullptr;
}

std::int64_t multiply_adds(const Node& node, const Shapes& shapes) {
  if (!is_linear_layer(node)) return 0;
  const Shape& input = shapes.at(node.inputs[0]).shape;
  const Shape& weights = shapes.at(node.inputs[1]).shape;
  const std::int64_t outputs = element_count(shapes.at(node.output()).shape);
  if (node.is("Conv")) return outputs * (element_count(weights) / weights[0]);
  if (node.is("ConvTranspose")) return element_count(input) * (element_count(weights) / weights[0]);
  return outputs * (node.integer("transA", 0) != 0 ? input.front() : input.back());
}

std::pair<std::int64_t, std::int64_t> overhang(const Node& window, std::size_t axis, std::int64_t kernel,
                                               const Shape& input, const Shape& output) {
  const std::int64_t reach = (output[2 + axis] - 1) * window.attribute("strides", Ints{1, 1})[axis] +
                             (kernel - 1) * window.attribute("dilations", Ints{1, 1})[axis] + 1;
  const std::int64_t total = std::max<std::int64_t>(0, reach - input[2 + axis]);
  const std::string rule = window.text("auto_pad", "NOTSET");
  const std::int64_t before = rule == "SAME_UPPER"   ? total / 2
                              : rule == "SAME_LOWER" ? total - total / 2
                                                     : window.attribute("pads", Ints(4))[axis];
  return {before, std::max<std::int64_t>(0, total - before)};
}

ConvGeometry conv_geometry(const Node& conv, const Shapes& shapes) {
  const Shape& weights = shapes.at(conv.inputs[1]).shape;
  ConvGeometry geometry{.groups = conv.integer("group", 1), .filters = weights[0], .group_channels = weights[1]};
  for (std::size_t axis = 0; axis < 2; ++axis) {
    geometry.kernel[axis] = weights[2 + axis];
    geometry.stride[axis] = conv.attribute("strides", Ints{1, 1})[axis];
    geometry.dilation[axis] = conv.attribute("dilations", Ints{1, 1})[axis];
    geometry.pad_before[axis] =
        overhang(conv, axis, weights[2 + axis], shapes.at(conv.inputs[0]).shape, shapes.at(conv.output()).shape).first;
  }
  return geometry;
}

double multiply_adds(const Graph& graph, const Shapes& shapes) {
  double total = 0;
  for (const Node& node : graph.nodes) total += static_cast<double>(multiply_adds(node, shapes));
  return std::max(total, 1.0);
}

std::int64_t largest_pair_sum(const Ints& weights, std::int64_t filters, std::int64_t channels) {
  const std::int64_t size = std::ssize(weights) / filters;
  const std::int64_t taps = size / channels;
  std::int64_t largest = 0;
  for (std::int64_t first = 0; first < std::ssize(weights); first += size) {
    const auto at = [&](std::int64_t place) { return weights[first + place % channels * taps + place / channels]; };
    for (std::int64_t place = 0; place + 1 < size; place += 2)
      largest = std::max(largest, std::abs(at(place) + at(place + 1)));
  }
  return largest;
}

bool is_plain_conv(const Graph& graph, const Node& node) {
  const Tensor* weights = node.is("Conv") ? graph.constant_input(node, 1) : nullptr;
  return weights && weights->dtype() == DType::float32 && weights->shape().size() == 4 &&
         (!node.has_input(2) || graph.constant_input(node, 2));
}

std::vector<float> conv_bias(const Graph& graph, const Node& conv) {
  const Tensor* bias = graph.constant_input(conv, 2);
  return bias ? bias->floats() : std::vector<float>(graph.constants.at(conv.inputs[1]).shape()[0]);
}

}  // namespace detquant
