// Operators that work on each element apart, and Softmax.
#include <array>
#include <cmath>

#include "formats/tflite/schema.hpp"
#include "formats/tflite/write/writer.hpp"
#include "graph/operators.hpp"

namespace detquant::tflite {
namespace {

/// TFLite's int8 specification fixes the output parameters of LOGISTIC and SOFTMAX, and of TANH.
constexpr QParams probability_qparams{1.F / 256, INT8_MIN};
constexpr QParams tanh_qparams{1.F / 128, 0};
/// With 16 bits, all three have these.
constexpr QParams int16_unit_qparams{1.F / 32768, 0};

/// By ONNX operator.
const std::map<std::string, std::string> same_builtins = [] {
  std::map<std::string, std::string> all{
      {"HardSwish", "HARD_SWISH"}, {"Mod", "FLOOR_MOD"}, {"Sum", "ADD"}, {"Where", "SELECT_V2"}};
  for (const auto& [builtin, op] : same_operators) all.emplace(op, builtin);
  return all;
}();

Held same_builtin(Writer& writer, const Node& node) {
  if (node.integer("fmod", 0) != 0) writer.refuse(node, "its remainder takes the sign of the dividend");
  const std::string& op = same_builtins.at(node.op);
  std::vector<Held> inputs;
  for (std::size_t index = 0; index < node.inputs.size(); ++index) inputs.push_back(writer.operand(node, index));
  if (!node.is_any({"Max", "Min", "Sum"})) return writer.out.elementwise(op, inputs, writer.result);
  Held total = inputs.front();
  for (const Held& next : std::span(inputs).subspan(1))
    total = writer.out.elementwise(op, {total, next}, writer.result);
  return total;
}

/// The tensor before any rounding.
std::string unrounded(const Links& links, const std::string& tensor) {
  const Node* node = links.producer(tensor);
  return node && is_qdq(*node) ? unrounded(links, node->inputs[0]) : tensor;
}

Held multiply(Writer& writer, const Node& node) {
  for (const std::size_t side : {0, 1}) {
    const Node* gate = writer.links.producer(unrounded(writer.links, node.inputs[1 - side]));
    // HARD_SWISH has no 16-bit kernel.
    if (gate && gate->is("HardSigmoid") && writer.result.dtype != DType::int16 &&
        std::abs(gate->attribute("alpha", 0.2F) * 6 - 1) < 1e-4F && gate->attribute("beta", 0.5F) == 0.5F &&
        unrounded(writer.links, gate->inputs[0]) == unrounded(writer.links, node.inputs[side]))
      return writer.out.unary("HARD_SWISH", writer.operand(node, side), writer.result);
  }
  return same_builtin(writer, node);
}

Held divide(Writer& writer, const Node& node) {
  Assembler& out = writer.out;
  if (!writer.result.qparams) return same_builtin(writer, node);
  // The integer path has MUL but no DIV.
  if (writer.is_fixed(node.inputs[1]) && writer.value(node.inputs[1]).size() == 1) {
    const Held factor = out.number(1 / writer.value(node.inputs[1]).floats().front(), writer.result);
    return out.reshaped(out.elementwise("MUL", {writer.operand(node, 0), factor}, writer.result),
                        writer.shape(node.output()));
  }
  writer.result = {};
  return same_builtin(writer, node);
}

Held power(Writer& writer, const Node& node) {
  const Held base = writer.operand(node, 0);
  if (writer.is_fixed(node.inputs[1]) && writer.value(node.inputs[1]).floats() == std::vector{2.F})
    return writer.out.elementwise("MUL", {base, base}, writer.result);
  const Type plain{native(writer.value(node.output()).dtype())};
  return writer.out.elementwise("POW", {writer.out.as(base, plain), writer.out.as(writer.held(node.inputs[1]), plain)},
                                plain);
}

Type prescribed(const Writer& writer, const QParams& qparams) {
  if (writer.result.dtype == DType::int16) return {DType::int16, int16_unit_qparams};
  return writer.result.qparams ? Type{DType::int8, qparams} : writer.result;
}

Held sigmoid(Writer& writer, const Node& node) {
  return writer.out.unary("LOGISTIC", writer.operand(node, 0), prescribed(writer, probability_qparams));
}

Held hyperbolic_tangent(Writer& writer, const Node& node) {
  return writer.out.unary("TANH", writer.operand(node, 0), prescribed(writer, tanh_qparams));
}

Held softmax(Writer& writer, const Node& node) {
  const Held input = writer.operand(node, 0);
  const Held rows = writer.out.arranged(input, with_last(input.order, node.axis(-1, input.order.size())));
  return writer.out.unary("SOFTMAX", rows, prescribed(writer, probability_qparams), {{"beta", 1}});
}

Held leaky_relu(Writer& writer, const Node& node) {
  return writer.out.unary("LEAKY_RELU", writer.operand(node, 0), writer.result,
                          {{"alpha", node.attribute("alpha", 0.01F)}});
}

Held elu(Writer& writer, const Node& node) {
  if (node.attribute("alpha", 1.F) != 1) writer.refuse(node, "its alpha is not 1");
  return writer.out.unary("ELU", writer.operand(node, 0), {});
}

Held gelu(Writer& writer, const Node& node) {
  return writer.out.unary("GELU", writer.operand(node, 0), {},
                          {{"approximate", node.text("approximate", "none") == "tanh"}});
}

/// tanh(x * p(x * x)), which is off by less than 1e-6.
Held error_function(Writer& writer, const Node& node) {
  // Fitted for the least largest error, the highest power first.
  constexpr std::array terms{-2.9835222e-6F, 6.9867935e-5F, -5.6884201e-4F, -2.5531875e-4F, 0.10279904F, 1.1283757F};
  constexpr float reach = 3.9F;  // Past it, the result is 1 to within that error.
  Assembler& out = writer.out;
  const auto apply = [&](const char* op, const Held& one, const Held& other) {
    return out.elementwise(op, {one, other}, {});
  };
  const Held input =
      apply("MINIMUM", apply("MAXIMUM", writer.operand(node, 0), out.number(-reach, {})), out.number(reach, {}));
  const Held square = apply("MUL", input, input);
  Held sum = out.number(terms.front(), {});
  for (const float term : std::span(terms).subspan(1))
    sum = apply("ADD", apply("MUL", square, sum), out.number(term, {}));
  return out.unary("TANH", apply("MUL", input, sum), {});
}

Held exclusive_or(Writer& writer, const Node& node) {
  const auto of_both = [&](const char* op) {
    return writer.out.elementwise(op, {writer.operand(node, 0), writer.operand(node, 1)}, writer.result);
  };
  const Held not_both = writer.out.unary("LOGICAL_NOT", of_both("LOGICAL_AND"), writer.result);
  return writer.out.elementwise("LOGICAL_AND", {of_both("LOGICAL_OR"), not_both}, writer.result);
}

Held clip(Writer& writer, const Node& node) {
  Assembler& out = writer.out;
  const float low = real_operand(writer, node, 1, -INFINITY);
  const float high = real_operand(writer, node, 2, INFINITY);
  Held held = writer.operand(node, 0);
  if (low == 0 && (high == 6 || high == INFINITY) && (writer.result.qparams || writer.result.dtype == DType::float32))
    return out.unary(high == 6 ? "RELU6" : "RELU", held, writer.result);
  held = out.as(held, writer.result);
  for (const auto& [op, bound] : {std::pair("MAXIMUM", low), std::pair("MINIMUM", high)}) {
    if (std::isfinite(bound))
      held = out.elementwise(op, {held, out.as(out.constant(Tensor::scalar(bound)), writer.result)}, writer.result);
  }
  return held;
}

/// min(1, alpha * relu(x + beta / alpha)). Quantized values are rounded once: the product only changes their scale.
Held hard_sigmoid(Writer& writer, const Node& node) {
  Assembler& out = writer.out;
  const float alpha = node.attribute("alpha", 0.2F);
  if (alpha <= 0) writer.refuse(node, "its alpha is not positive");
  if (writer.result.dtype == DType::int16) writer.result = {};  // RELU_N1_TO_1 has no such kernel.
  Type share = writer.result;
  const Node* reader = writer.links.sole_reader(node.output());
  if (reader && swish_gate(writer.links, *reader)) share = prescribed(writer, {1.F / UINT8_MAX, INT8_MIN});
  Type ramp = share;
  if (ramp.qparams) ramp.qparams->scale /= alpha;
  const Held offset = out.number(node.attribute("beta", 0.5F) / alpha, ramp);
  const Held sum = out.unary("RELU", out.elementwise("ADD", {writer.operand(node, 0), offset}, ramp), ramp);
  return out.unary("RELU_N1_TO_1", out.elementwise("MUL", {sum, out.number(alpha, share)}, share), share);
}

/// relu(x) + log(1 + exp(-|x|)), which cannot overflow.
Held softplus(Writer& writer, const Node& node) {
  Assembler& out = writer.out;
  const Held input = writer.operand(node, 0);
  const Held small = out.unary("EXP", out.unary("NEG", out.unary("ABS", input, {}), {}), {});
  const Held rest = out.unary("LOG", out.elementwise("ADD", {small, out.number(1, {})}, {}), {});
  return out.elementwise("ADD", {out.unary("RELU", input, {}), rest}, {});
}

Held mish(Writer& writer, const Node& node) {
  const Held gate = writer.out.unary("TANH", softplus(writer, node), {});
  return writer.out.elementwise("MUL", {writer.operand(node, 0), gate}, {});
}

Held reciprocal(Writer& writer, const Node& node) {
  return writer.out.elementwise("DIV", {writer.out.number(1, {}), writer.operand(node, 0)}, {});
}

Held batch_normalisation(Writer& writer, const Node& node) {
  std::vector<float> factors = writer.fixed(node, 1).floats();
  std::vector<float> offsets = writer.fixed(node, 2).floats();
  const std::vector<float> means = writer.fixed(node, 3).floats();
  const std::vector<float> variances = writer.fixed(node, 4).floats();
  for (std::size_t channel = 0; channel < factors.size(); ++channel) {
    factors[channel] /= std::sqrt(variances[channel] + node.attribute("epsilon", 1e-5F));
    offsets[channel] -= means[channel] * factors[channel];
  }
  Shape shape(writer.shape(node.output()).size() - 1, 1);
  shape.at(0) = std::ssize(factors);
  Assembler& out = writer.out;
  const Held scaled = out.elementwise("MUL", {writer.operand(node, 0), out.constant({shape, factors})}, {});
  return out.elementwise("ADD", {scaled, out.constant({shape, offsets})}, {});
}

}  // namespace

WriteRules arithmetic_writers() {
  using enum WriteRule::Kind;
  WriteRules rules{{"Add", {computes, same_builtin}},
                   {"Sub", {computes, same_builtin}},
                   {"Exp", {computes, same_builtin}},
                   {"Relu", {computes, same_builtin}},
                   {"HardSwish", {computes, same_builtin}},
                   {"Mul", {computes, multiply}},
                   {"Div", {computes, divide}},
                   {"Pow", {computes, power}},
                   {"Sigmoid", {computes, sigmoid}},
                   {"Tanh", {computes, hyperbolic_tangent}},
                   {"Softmax", {computes, softmax}},
                   {"LeakyRelu", {computes, leaky_relu}},
                   {"Clip", {computes, clip}},
                   {"HardSigmoid", {computes, hard_sigmoid}},
                   {"Elu", {floats, elu}},
                   {"Erf", {floats, error_function}},
                   {"Xor", {floats, exclusive_or}},
                   {"Gelu", {floats, gelu}},
                   {"Softplus", {floats, softplus}},
                   {"Mish", {floats, mish}},
                   {"Reciprocal", {floats, reciprocal}},
                   {"BatchNormalization", {floats, batch_normalisation}}};
  for (const auto& [op, builtin] : same_builtins) rules.emplace(op, WriteRule{floats, same_builtin});
  return rules;
}

}  // namespace detquant::tflite
