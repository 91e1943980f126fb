// QuantizeLinear and DequantizeLinear mostly leave no operator behind: they give an array its scale.
#include "formats/tflite/write/writer.hpp"
#include "graph/operators.hpp"

namespace detquant::tflite {
namespace {

/// What to add to a quantized value of the graph to get the signed one.
int shift_of(const Tensor& quantized) {
  return quantized.dtype() == DType::uint8 ? INT8_MIN : quantized.dtype() == DType::uint16 ? INT16_MIN : 0;
}

DType signed_dtype(const Tensor& quantized) { return size_of(quantized.dtype()) == 2 ? DType::int16 : DType::int8; }

bool keeps_values(const Node& node) {
  return rearranges(node) || node.is_any({"Identity", "MaxPool", "Resize", "Pad", "Concat", "Relu", "Clip"});
}

bool has_channel_scales(const Writer& writer, const Node& node) { return writer.fixed(node, 1).size() > 1; }

/// The per-tensor signed parameters of a Q or DQ node. Of per-channel scales it takes the largest.
QParams required_qparams(const Writer& writer, const Node& node) {
  const Tensor& quantized = writer.value(node.op == "QuantizeLinear" ? node.output() : node.inputs[0]);
  const std::vector<float> scales = writer.fixed(node, 1).floats();
  if (size_of(quantized.dtype()) > 2 || writer.shape(node.inputs[1]).size() > 1 || !(std::ranges::min(scales) > 0))
    writer.refuse(node, "an activation must have 8 or 16 bits and positive scales");
  const auto zero = static_cast<int>(node.has_input(2) ? writer.fixed(node, 2).integers().front() : 0);
  if (signed_dtype(quantized) == DType::int16 && zero + shift_of(quantized) != 0)
    writer.refuse(node, "an activation with 16 bits must be symmetric");
  return {std::ranges::max(scales), zero + shift_of(quantized)};
}

/// TFLite has one scale for an activation, so the channels are brought to it, or back from it, in float.
Held rescaled_channels(Writer& writer, const Node& node, const Held& input) {
  Assembler& out = writer.out;
  const QParams common = required_qparams(writer, node);
  std::vector<float> factors = writer.fixed(node, 1).floats();
  const std::vector<float> zeros =
      node.has_input(2) ? writer.fixed(node, 2).floats() : std::vector<float>(factors.size());
  std::vector<float> offsets;
  const bool rounds = node.op == "QuantizeLinear";
  for (float& factor : factors) {
    const float shift = zeros[offsets.size()] - zeros.front();
    offsets.push_back(rounds ? shift * common.scale : -shift * factor);
    factor = rounds ? common.scale / factor : factor / common.scale;
  }
  Shape shape(input.order.size(), 1);
  shape[node.axis(1, shape.size())] = std::ssize(factors);
  const Held scaled = out.elementwise("MUL", {out.as(input, {}), out.constant({shape, factors})}, {});
  return offsets == std::vector<float>(offsets.size())
             ? scaled
             : out.elementwise("ADD", {scaled, out.constant({shape, offsets})}, {});
}

/// The parameters that the graph gives this tensor. Its array may have others, which TFLite prescribes.
QParams stated_qparams(Writer& writer, const std::string& quantized) {
  const Node* origin = writer.links.producer(quantized);
  if (origin && origin->op == "QuantizeLinear") return required_qparams(writer, *origin);
  if (origin && !origin->is("Concat")) return stated_qparams(writer, origin->inputs[0]);
  return writer.out.type(writer.held(quantized)).qparams.value_or(QParams{});
}

Held write_quantize(Writer& writer, const Node& node) {
  const Type wanted{signed_dtype(writer.value(node.output())), required_qparams(writer, node)};
  const Held input = writer.held(node.inputs[0]);
  if (has_channel_scales(writer, node)) return writer.out.as(rescaled_channels(writer, node, input), wanted);
  const Type given = writer.out.type(input);
  const Node* maker = writer.links.producer(node.inputs[0]);
  if (given.qparams && given != wanted && maker) {
    if (maker->is("AveragePool")) writer.departures.rescaled.push_back(maker->name);
    if (maker->is_any({"Sigmoid", "Softmax", "Tanh"})) {
      writer.departures.fixed_scales.push_back(maker->name);
      return input;
    }
  }
  return writer.out.as(input, wanted);
}

Held write_dequantize(Writer& writer, const Node& node) {
  const Held held = with_qparams(writer, node.inputs[0], required_qparams(writer, node));
  return has_channel_scales(writer, node) ? rescaled_channels(writer, node, held) : held;
}

/// The floats that the graph's integers give when they are dequantized with `qparams`.
Held dequantized_with(Writer& writer, const std::string& quantized, const QParams& qparams) {
  Assembler& out = writer.out;
  const Held held = writer.held(quantized);
  const QParams stated =
      out.type(held).qparams ? stated_qparams(writer, quantized) : QParams{1, shift_of(writer.value(quantized))};
  Held floats = out.as(held, {});
  if (stated.scale != qparams.scale)
    floats = out.elementwise("MUL", {floats, out.number(qparams.scale / stated.scale, {})}, {});
  if (stated.zero_point == qparams.zero_point) return floats;
  return out.elementwise(
      "ADD", {floats, out.number(static_cast<float>(stated.zero_point - qparams.zero_point) * qparams.scale, {})}, {});
}

Held cast_numbers(Writer& writer, const Node& node) {
  const Tensor& source = writer.value(node.inputs[0]);
  const Held input = writer.held(node.inputs[0]);
  const DType wanted = native(writer.value(node.output()).dtype());
  if (native(source.dtype()) == wanted) return input;
  const bool is_quantized = size_of(source.dtype()) == 1 && writer.out.type(input).qparams;
  return writer.out.as(
      is_quantized ? dequantized_with(writer, node.inputs[0], {1, shift_of(source)}) : writer.operand(node, 0),
      {wanted});
}

}  // namespace

std::optional<Type> signed_type(const Writer& writer, const Node& node) {
  const Tensor& quantized = writer.value(node.op == "QuantizeLinear" ? node.output() : node.inputs[0]);
  const auto is_scalar = [&](std::size_t index) {
    return writer.is_fixed(node.inputs[index]) && writer.value(node.inputs[index]).size() == 1;
  };
  if (size_of(quantized.dtype()) > 2 || !is_scalar(1) || (node.has_input(2) && !is_scalar(2))) return std::nullopt;
  const auto zero = static_cast<int>(node.has_input(2) ? writer.value(node.inputs[2]).integers().front() : 0);
  const float scale = writer.value(node.inputs[1]).floats().front();
  return scale > 0 ? std::optional(Type{signed_dtype(quantized), QParams{scale, zero + shift_of(quantized)}})
                   : std::nullopt;
}

std::optional<Type> type_after(const Writer& writer, const std::string& tensor) {
  if (writer.links.is_output(tensor)) return std::nullopt;
  std::optional<Type> widest;
  for (const Node* reader : writer.links.readers(tensor)) {
    if (reader->is("Shape")) continue;
    // The gate of a swish needs no scale of its own.
    const Node* gate = swish_gate(writer.links, *reader);
    if (!keeps_values(*reader) && reader->op != "QuantizeLinear" && (!gate || gate->output() != tensor))
      return std::nullopt;
    for (const std::string& output : reader->outputs) {
      const auto type = is_qdq(*reader) ? signed_type(writer, *reader) : type_after(writer, output);
      if (!type) return std::nullopt;
      if (!widest || type->qparams->scale > widest->qparams->scale) widest = type;
    }
  }
  return widest;
}

float real_operand(Writer& writer, const Node& node, std::size_t index, float fallback) {
  const float number = node.has_input(index) ? writer.fixed(node, index).floats().at(0) : fallback;
  const Tensor& first = writer.value(node.inputs[0]);
  if (!writer.result.qparams || size_of(first.dtype()) != 1) return number;
  const QParams qparams = stated_qparams(writer, node.inputs[0]);
  return (number + static_cast<float>(shift_of(first) - qparams.zero_point)) * qparams.scale;
}

Held with_qparams(Writer& writer, const std::string& quantized, const QParams& qparams) {
  Assembler& out = writer.out;
  const Held held = writer.held(quantized);
  const Type wanted{signed_dtype(writer.value(quantized)), qparams};
  if (out.type(held).qparams) {
    const QParams stated = stated_qparams(writer, quantized);
    if (stated == qparams) return held;
    if (stated.zero_point == qparams.zero_point)
      return out.elementwise("MUL", {held, out.number(qparams.scale / stated.scale, wanted)}, wanted);
  }
  return out.as(dequantized_with(writer, quantized, qparams), wanted);
}

WriteRules quantization_writers() {
  return {{"QuantizeLinear", {WriteRule::moves, write_quantize}},
          {"DequantizeLinear", {WriteRule::moves, write_dequantize}},
          {"Cast", {WriteRule::floats, cast_numbers}}};
}

}  // namespace detquant::tflite
