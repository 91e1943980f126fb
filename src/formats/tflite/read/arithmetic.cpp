// Operators that work on each element apart, and Softmax.
#include "formats/tflite/read/reader.hpp"
#include "formats/tflite/schema.hpp"

namespace detquant::tflite {
namespace {

/// Writes an operator as several ONNX nodes.
using Formula = std::string (*)(Builder& build, const Names& x, const Operator& op);

std::string clipped(Builder& build, const std::string& tensor, float low, float high) {
  return build.add("Clip", {tensor, build.scalar(low), build.scalar(high)});
}

/// x times the normal CDF of x, or its tanh approximation.
std::string gelu_formula(Builder& build, const Names& x, const Operator& op) {
  const auto times = [&](const std::string& tensor, float factor) {
    return build.add("Mul", {tensor, build.scalar(factor)});
  };
  const std::string cubic = build.add("Add", {x[0], times(build.add("Pow", {x[0], build.scalar(3)}), 0.044715F)});
  const std::string curve = op.option("approximate") != 0 ? build.add("Tanh", {times(cubic, 0.7978846F)})
                                                          : build.add("Erf", {times(x[0], 0.70710678F)});
  return build.add("Mul", {times(x[0], 0.5F), build.add("Add", {curve, build.scalar(1)})});
}

const std::map<std::string, Formula> formulas{
    {"GELU", gelu_formula},
    {"HARD_SWISH",
     [](Builder& build, const Names& x, const Operator&) {
       return build.add("Mul", {x[0], build.add("HardSigmoid", x, {{"alpha", 1.F / 6}, {"beta", 0.5F}})});
     }},
    {"LEAKY_RELU",
     [](Builder& build, const Names& x, const Operator& op) {
       return build.add("LeakyRelu", x, {{"alpha", static_cast<float>(op.option("alpha"))}});
     }},
    {"NOT_EQUAL",
     [](Builder& build, const Names& x, const Operator&) { return build.add("Not", {build.add("Equal", x)}); }},
    {"RELU6", [](Builder& build, const Names& x, const Operator&) { return clipped(build, x[0], 0, 6); }},
    {"RELU_0_TO_1", [](Builder& build, const Names& x, const Operator&) { return clipped(build, x[0], 0, 1); }},
    {"RELU_N1_TO_1", [](Builder& build, const Names& x, const Operator&) { return clipped(build, x[0], -1, 1); }},
    {"RSQRT",
     [](Builder& build, const Names& x, const Operator&) { return build.add("Reciprocal", {build.add("Sqrt", x)}); }},
    {"SQUARE", [](Builder& build, const Names& x, const Operator&) { return build.add("Mul", {x[0], x[0]}); }},
    {"SQUARED_DIFFERENCE",
     [](Builder& build, const Names& x, const Operator&) { return build.add("Mul", Names(2, build.add("Sub", x))); }}};

Names operands_in(Reader& reader, const Operator& op, const Order& order) {
  Names operands{reader.operand(op, 0, order)};
  for (std::size_t index = 1; index < op.inputs.size(); ++index) operands.push_back(reader.operand(op, index, order));
  return operands;
}

Stored read_elementwise(Reader& reader, const Operator& op) {
  const Order order = reader.common_order(op);
  const Names operands = operands_in(reader, op, order);
  if (formulas.contains(op.op)) return {formulas.at(op.op)(reader.build, operands, op), order};
  return {reader.build.add(same_operators.at(op.op), operands), order};
}

/// ONNX divides integers towards zero, and has no remainder of floats that takes the divisor's sign.
Stored read_floor_division(Reader& reader, const Operator& op) {
  Builder& build = reader.build;
  const Order order = reader.common_order(op);
  const Names x = operands_in(reader, op, order);
  const bool wants_rest = op.is("FLOOR_MOD");
  if (reader.output(op).dtype != DType::float32) {
    const std::string rest = build.add("Mod", x);
    return {wants_rest ? rest : build.add("Div", {build.add("Sub", {x[0], rest}), x.at(1)}), order};
  }
  const std::string whole = build.add("Floor", {build.add("Div", x)});
  return {wants_rest ? build.add("Sub", {x[0], build.add("Mul", {whole, x.at(1)})}) : whole, order};
}

Stored read_qdq(Reader& reader, const Operator& op) { return reader.operand(op, 0); }

Stored read_cast(Reader& reader, const Operator& op) {
  if (reader.input(op, 0).qparams() || reader.output(op).qparams()) reader.refuse(op, "it casts quantized values");
  const Stored input = reader.operand(op, 0);
  return {reader.build.cast(input.tensor, reader.output(op).dtype), input.order};
}

Stored read_softmax(Reader& reader, const Operator& op) {
  Builder& build = reader.build;
  auto [tensor, order] = reader.operand(op, 0);
  const auto beta = static_cast<float>(op.option("beta", 1));
  if (beta != 1) tensor = build.add("Mul", {tensor, build.scalar(beta)});
  const Attributes axis{{"axis", places_of(order).at(order.size() - 1)}};
  return {build.add(op.is("SOFTMAX") ? "Softmax" : "LogSoftmax", {tensor}, axis), order};
}

}  // namespace

ReadRules arithmetic_readers() {
  ReadRules rules{{"QUANTIZE", read_qdq},
                  {"DEQUANTIZE", read_qdq},
                  {"CAST", read_cast},
                  {"SOFTMAX", read_softmax},
                  {"LOG_SOFTMAX", read_softmax},
                  {"FLOOR_DIV", read_floor_division},
                  {"FLOOR_MOD", read_floor_division}};
  for (const auto& [builtin, op] : same_operators) rules[builtin] = read_elementwise;
  for (const auto& [builtin, formula] : formulas) rules[builtin] = read_elementwise;
  return rules;
}

}  // namespace detquant::tflite
