#include "formats/tflite/write/writer.hpp"

#include <fmt/ranges.h>

#include "formats/tflite/tflite.hpp"
#include "formats/zip.hpp"
#include "graph/operators.hpp"
#include "graph/padded_nms.hpp"

namespace detquant::tflite {
namespace {

const WriteRule* write_rule(const Node& node) {
  static const WriteRules rules = [] {
    WriteRules all;
    for (const auto some :
         {arithmetic_writers, quantization_writers, layer_writers, move_writers, picture_writers, selection_writers})
      all.merge(some());
    return all;
  }();
  const auto found = rules.find(node.op);
  return found != rules.end() && (node.domain.empty() || is_qdq(node)) ? &found->second : nullptr;
}

/// FP16 and FP64 become FP32, but 64-bit integers stay as the user knows them.
DType edge_type(DType dtype) { return dtype == DType::int64 ? dtype : native(dtype); }

void report(const Departures& departures, const std::string& label, Warnings& warnings) {
  const auto say = [&](const Names& nodes, std::string_view what) {
    if (nodes.empty()) return;
    const std::string others = nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : "";
    warnings.push_back(fmt::format("{}: {}: '{}'{}", label, what, nodes.front(), others));
  };
  say(departures.fixed_scales, "TFLite fixes the output scale of Sigmoid, Softmax and Tanh, so it changed for");
  say(departures.rescaled, "TFLite wants one scale across a Concat or an AveragePool, so values are rounded again at");
  say(departures.rerounded, "TFLite wants symmetric weights from -127 to 127, so they were rounded again for");
  say(departures.left_float,
      "a layer with no scale for its input or output runs in float, which `quantize --target litert` avoids");
}

}  // namespace

DType native(DType dtype) {
  if (dtype == DType::float16 || dtype == DType::float64) return DType::float32;
  return dtype == DType::int64 ? DType::int32 : dtype;
}

Writer::Writer(const Graph& source, const Tensors& values) : graph(source), links(source), values_(values) {
  for (const Value& input : graph.inputs) varying_.insert(input.name);
  std::map<std::string, const Node*> unknown;
  for (const Node& node : graph.nodes) {
    const bool reads_fixed = std::ranges::all_of(node.reads(), [&](const auto& tensor) { return is_fixed(tensor); });
    if (node.is_any({"Shape", "Size"}) || (reads_fixed && !node.op.starts_with("Random"))) continue;
    varying_.insert(node.outputs.begin(), node.outputs.end());
    const std::optional<PaddedNms> nms = find_padded_nms(graph, links, node);
    if (nms) varying_.insert(nms->count);
    varying_.erase("");
    if (!write_rule(node) || (node.is("NonMaxSuppression") && !nms)) unknown.emplace(node.op, &node);
  }
  if (unknown.empty()) return;
  Names named;
  for (const auto& [op, node] : unknown) named.push_back(fmt::format("{} (node '{}')", op, node->name));
  fail("{}: we cannot convert {} to TFLite's builtin operators{}", graph.label, fmt::join(named, ", "),
       unknown.contains("NonMaxSuppression") ? ". `detquant export --nms none` takes the NMS off" : "");
}

void Writer::write() {
  for (const Value& input : graph.inputs) write_input(input);
  for (const Node& node : graph.nodes) {
    const auto is_done = [&](const std::string& tensor) { return is_fixed(tensor) || held_.contains(tensor); };
    if (!std::ranges::all_of(node.outputs, is_done)) write_node(node);
  }
  for (const Value& output : graph.outputs) write_output(output);
  out.model.metadata = graph.metadata;
  simplify(out.model);
}

void Writer::write_input(const Value& input) {
  const Shape& sizes = shape(input.name);
  const std::optional<QParams> qparams = edge_qparams(graph, links, input);
  const Held edge =
      out.variable({edge_type(input.dtype), qparams}, sizes,
                   is_channels_first_image(links, input.name, sizes) ? channels_last : plain_order(sizes.size()));
  out.name = out.model.arrays[edge.array].name = input.name;
  out.model.inputs.push_back(edge.array);
  Type inside{native(input.dtype), qparams};
  if (qparams && input.dtype == DType::uint8)
    inside = {DType::int8, QParams{qparams->scale, qparams->zero_point + INT8_MIN}};
  hold(input.name, out.as(edge, inside));
}

void Writer::write_node(const Node& node) {
  for (const std::string& output : node.outputs) {
    if (!output.empty() && !node.is("NonMaxSuppression") && (!values_.contains(output) || value(output).size() == 0))
      refuse(node, "its output is empty");
  }
  out.name = node.output();
  result = type_of_result(node);
  const Node* weights = is_linear_layer(node) && is_fixed(node.inputs[1]) ? links.producer(node.inputs[1]) : nullptr;
  if (weights && is_qdq(*weights) && !result.qparams) departures.left_float.push_back(node.name);
  const auto first_new = std::ssize(out.model.arrays);
  const Held made = write_rule(node)->write(*this, node);
  if (made.array >= first_new && !links.is_output(node.output())) out.model.arrays[made.array].name = node.output();
  hold(node.output(), made);
}

void Writer::write_output(const Value& output) {
  out.name = output.name;
  const Tensor& traced = value(output.name);
  const Type type{edge_type(traced.dtype()), edge_qparams(graph, links, {output.name, traced.dtype()})};
  Held edge = out.as(out.arranged(held(output.name), plain_order(traced.shape().size())), type);
  // An array has one name, and something must write it.
  const auto is_edge = [&](const std::vector<int>& edges) { return std::ranges::count(edges, edge.array) > 0; };
  if (out[edge].data || is_edge(out.model.inputs) || is_edge(out.model.outputs))
    edge = out.add("RESHAPE", {edge.array, out.integers(traced.shape())}, type, traced.shape(), edge.order);
  out.model.arrays[edge.array].name = output.name;
  out.model.outputs.push_back(edge.array);
}

bool Writer::is_quantized(const Node& node, std::size_t index) {
  const std::string& input = node.inputs[index];
  if (!is_fixed(input)) return out.type(held(input)).qparams.has_value();
  const Node* reading = links.producer(input);
  if (is_linear_layer(node)) return index == 2 || (reading && is_qdq(*reading));
  return !node.is_any({"Add", "Sub", "Mul"}) || value(input).size() == 1 || out.type(held(input)).qparams;
}

Type Writer::type_of_result(const Node& node) {
  const WriteRule::Kind kind = write_rule(node)->kind;
  if (kind == WriteRule::moves) return out.type(held(node.inputs[0]));
  const Type plain{native(value(node.output()).dtype())};
  if (size_of(plain.dtype) == 1 && plain.dtype != DType::boolean && !node.is("Cast")) {
    if (!node.is_any({"Concat", "Clip"})) refuse(node, "it computes on bare 8-bit numbers");
    return out.type(held(*std::ranges::find_if(node.inputs, [&](const auto& input) { return !is_fixed(input); })));
  }
  if (kind == WriteRule::floats || plain.dtype != DType::float32) return plain;
  const Type wanted = type_after(*this, node.output()).value_or(plain);
  for (std::size_t index = 0; index < node.inputs.size(); ++index) {
    if (!node.has_input(index)) continue;
    // No kernel takes activations of both widths.
    const std::string& input = node.inputs[index];
    if (!is_quantized(node, index) || (!is_fixed(input) && out.type(held(input)).dtype != wanted.dtype)) return plain;
  }
  return wanted;
}

const Tensor& Writer::fixed(const Node& node, std::size_t index) const {
  if (!is_fixed(node.inputs[index])) refuse(node, fmt::format("its input '{}' is not constant", node.inputs[index]));
  return value(node.inputs[index]);
}

Held Writer::held(const std::string& tensor) {
  if (held_.contains(tensor)) return held_.at(tensor);
  const Node* reading = links.producer(tensor);
  const bool is_dequantized = reading && reading->op == "DequantizeLinear";
  const Type type =
      (is_dequantized ? signed_type(*this, *reading) : std::nullopt).value_or(Type{native(value(tensor).dtype())});
  return held_[tensor] = out.as(out.constant(value(tensor)), type);
}

Held Writer::operand(const Node& node, std::size_t index) {
  const std::string& input = node.inputs[index];
  const Held given = held(input);
  if (!result.qparams) return out.as(given, {native(value(input).dtype())});
  if (out.type(given).qparams || value(input).size() > 1) return given;
  return out.reshaped(out.number(value(input).floats().front(), result), shape(input));
}

void Writer::refuse(const Node& node, std::string_view reason) const {
  fail("{}: we cannot convert {} (node '{}') to TFLite: {}", graph.label, node.op, node.name, reason);
}

}  // namespace detquant::tflite

namespace detquant {

std::string write_tflite(const Graph& graph, const Tensors& values, Warnings& warnings) {
  tflite::Writer writer(graph, values);
  writer.write();
  tflite::report(writer.departures, graph.label, warnings);
  tflite::Model& model = writer.out.model;
  const auto& [packed, binary_metadata, edges] = graph.attachments;
  if (describe_edges(model) == edges) {
    model.metadata.insert(model.metadata.end(), binary_metadata.begin(), binary_metadata.end());
  } else if (!binary_metadata.empty()) {
    warnings.push_back(fmt::format("{}: its {} describes other inputs or outputs than the result has, and was left out",
                                   graph.label, binary_metadata.front().first));
  }
  return packed.empty() ? serialise(model) : with_zip(serialise(model), packed);
}

bool is_channels_first_image(const Links& links, const std::string& input, const Shape& shape) {
  return shape.size() == 4 && (shape[1] == 3 || shape[1] == 1) && !arrives_channels_last(links, input);
}

}  // namespace detquant
