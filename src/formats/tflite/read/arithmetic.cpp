// Operators that work on each element apart, and Softmax.
#include "formats/tflite/read/reader.hpp"

namespace detquant::tflite {
namespace {

const std::map<std::string, std::string> same_operators{{"ABS", "Abs"},
                                                        {"ADD", "Add"},
                                                        {"CEIL", "Ceil"},
                                                        {"COS", "Cos"},
                                                        {"DIV", "Div"},
                                                        {"ELU", "Elu"},
                                                        {"EQUAL", "Equal"},
                                                        {"EXP", "Exp"},
                                                        {"FLOOR", "Floor"},
                                                        {"GREATER", "Greater"},
                                                        {"GREATER_EQUAL", "GreaterOrEqual"},
                                                        {"LESS", "Less"},
                                                        {"LESS_EQUAL", "LessOrEqual"},
                                                        {"LOG", "Log"},
                                                        {"LOGICAL_AND", "And"},
                                                        {"LOGICAL_NOT", "Not"},
                                                        {"LOGICAL_OR", "Or"},
                                                        {"LOGISTIC", "Sigmoid"},
                                                        {"MAXIMUM", "Max"},
                                                        {"MINIMUM", "Min"},
                                                        {"MUL", "Mul"},
                                                        {"NEG", "Neg"},
                                                        {"POW", "Pow"},
                                                        {"PRELU", "PRelu"},
                                                        {"RELU", "Relu"},
                                                        {"ROUND", "Round"},
                                                        {"SELECT", "Where"},
                                                        {"SELECT_V2", "Where"},
                                                        {"SIN", "Sin"},
                                                        {"SQRT", "Sqrt"},
                                                        {"SUB", "Sub"},
                                                        {"TANH", "Tanh"},
                                                        {"ADD_N", "Sum"}};

/// What an operator stands for, on its operands.
using Formula = std::string (*)(Builder& build, const Names& x, const Operator& step);

std::string clipped(Builder& build, const std::string& tensor, float low, float high) {
  return build.add("Clip", {tensor, build.scalar(low), build.scalar(high)});
}

/// x times the normal distribution's share below x, or the usual approximation of that.
std::string gelu_formula(Builder& build, const Names& x, const Operator& step) {
  const auto times = [&](const std::string& tensor, float factor) {
    return build.add("Mul", {tensor, build.scalar(factor)});
  };
  const std::string cubic = build.add("Add", {x[0], times(build.add("Pow", {x[0], build.scalar(3)}), 0.044715F)});
  const std::string curve = step.option("approximate") != 0 ? build.add("Tanh", {times(cubic, 0.7978846F)})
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
     [](Builder& build, const Names& x, const Operator& step) {
       return build.add("LeakyRelu", x, {{"alpha", static_cast<float>(step.option("alpha"))}});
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

Names operands_in(Reader& reader, const Operator& step, const Order& order) {
  Names operands{reader.operand(step, 0, order)};
  for (std::size_t index = 1; index < step.inputs.size(); ++index)
    operands.push_back(reader.operand(step, index, order));
  return operands;
}

Stored read_elementwise(Reader& reader, const Operator& step) {
  const Order order = reader.common_order(step);
  const Names operands = operands_in(reader, step, order);
  if (formulas.contains(step.op)) return {formulas.at(step.op)(reader.build, operands, step), order};
  return {reader.build.add(same_operators.at(step.op), operands), order};
}

/// ONNX divides integers towards zero, and has no remainder of floats that takes the divisor's sign.
Stored read_floor_division(Reader& reader, const Operator& step) {
  Builder& build = reader.build;
  const Order order = reader.common_order(step);
  const Names x = operands_in(reader, step, order);
  const bool wants_rest = step.op == "FLOOR_MOD";
  if (reader.output(step).dtype != DType::float32) {
    const std::string rest = build.add("Mod", x);
    return {wants_rest ? rest : build.add("Div", {build.add("Sub", {x[0], rest}), x.at(1)}), order};
  }
  const std::string whole = build.add("Floor", {build.add("Div", x)});
  return {wants_rest ? build.add("Sub", {x[0], build.add("Mul", {whole, x.at(1)})}) : whole, order};
}

Stored read_recoding(Reader& reader, const Operator& step) { return reader.operand(step, 0); }

Stored read_cast(Reader& reader, const Operator& step) {
  if (reader.input(step, 0).qparams() || reader.output(step).qparams()) reader.refuse(step, "it casts codes");
  const Stored input = reader.operand(step, 0);
  return {reader.build.cast(input.tensor, reader.output(step).dtype), input.order};
}

Stored read_softmax(Reader& reader, const Operator& step) {
  Builder& build = reader.build;
  auto [tensor, order] = reader.operand(step, 0);
  const auto beta = static_cast<float>(step.option("beta", 1));
  if (beta != 1) tensor = build.add("Mul", {tensor, build.scalar(beta)});
  const Attributes axis{{"axis", places_of(order).at(order.size() - 1)}};
  return {build.add(step.op == "SOFTMAX" ? "Softmax" : "LogSoftmax", {tensor}, axis), order};
}

}  // namespace

ReadRules arithmetic_readers() {
  ReadRules rules{{"QUANTIZE", read_recoding},       {"DEQUANTIZE", read_recoding}, {"CAST", read_cast},
                  {"SOFTMAX", read_softmax},         {"LOG_SOFTMAX", read_softmax}, {"FLOOR_DIV", read_floor_division},
                  {"FLOOR_MOD", read_floor_division}};
  for (const auto& [builtin, op] : same_operators) rules[builtin] = read_elementwise;
  for (const auto& [builtin, formula] : formulas) rules[builtin] = read_elementwise;
  return rules;
}

}  // namespace detquant::tflite
