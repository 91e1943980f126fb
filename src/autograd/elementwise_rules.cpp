// The defaults of attributes are ONNX's.
#include <numbers>

#include "autograd/rules.hpp"

namespace detquant {
namespace {

/// Keeps a quotient finite where its divisor is 0, and changes no other.
constexpr float tiny_divisor = 1e-12F;

std::string over(const Vjp& at, const std::string& dividend, const std::string& divisor) {
  return at.build.add("Div", {dividend, at.build.add("Add", {divisor, at.build.scalar(tiny_divisor)})});
}

std::string one_minus_square(const Vjp& at, const std::string& tensor) {
  return at.minus(at.build.scalar(1), at.times(tensor, tensor));
}

/// exp(-(x * gain)^2)
std::string bell(const Vjp& at, float gain) { return at.apply("Exp", at.times(at.times(at.x, at.x), -gain * gain)); }

/// 1 above zero, and this slope below it.
std::string bent(const Vjp& at, const std::string& slope) {
  return at.build.add("Where", {at.build.add("Greater", {at.x, at.build.scalar(0)}), at.build.scalar(1), slope});
}

/// The slope of a hard sigmoid with this result.
std::string ramp(const Vjp& at, const std::string& result, float slope) {
  return at.times(at.times(at.mask("Greater", result, at.build.scalar(0)), at.mask("Less", result, at.build.scalar(1))),
                  slope);
}

std::string hard_swish_slope(const Vjp& at) {
  constexpr float slope = 1.F / 6;  // The operator has no attribute for it.
  const std::string gate = at.build.add("HardSigmoid", {at.x}, {{"alpha", slope}});
  return at.build.add("Add", {gate, at.times(at.x, ramp(at, gate, slope))});
}

std::string mish_slope(const Vjp& at) {
  const std::string gate = at.apply("Tanh", at.apply("Softplus", at.x));
  return at.build.add("Add", {gate, at.times(at.times(at.x, at.apply("Sigmoid", at.x)), one_minus_square(at, gate))});
}

/// The tanh form has the same slope to three digits.
std::string gelu_slope(const Vjp& at) {
  const float gain = 1 / std::numbers::sqrt2_v<float>;
  const std::string gate =
      at.times(at.build.add("Add", {at.apply("Erf", at.times(at.x, gain)), at.build.scalar(1)}), 0.5F);
  return at.build.add("Add",
                      {gate, at.times(at.times(at.x, bell(at, gain)), gain * std::numbers::inv_sqrtpi_v<float>)});
}

std::string batch_norm_slope(const Vjp& at) {
  const std::string variance =
      at.build.add("Add", {at.node.inputs[4], at.build.scalar(at.node.attribute("epsilon", 1e-5F))});
  Shape channels(at.x_shape.size() - 1, 1);
  channels[0] = -1;
  return at.build.reshape(at.build.add("Div", {at.node.inputs[1], at.apply("Sqrt", variance)}), channels);
}

/// The rule for a function of the first input, from its slope.
Rules::mapped_type by_slope(std::string (*slope)(const Vjp&)) {
  return [slope](const Vjp& at) { return at.input == 0 ? Gradient(at.times(at.gradient, slope(at))) : std::nullopt; };
}

Gradient passed_on(const Vjp& at) { return at.summed_to_input(at.gradient, at.y_shape); }

Gradient difference(const Vjp& at) {
  return at.summed_to_input(at.input == 0 ? at.gradient : at.apply("Neg", at.gradient), at.y_shape);
}

Gradient product(const Vjp& at) {
  return at.summed_to_input(at.times(at.gradient, at.node.inputs[1 - at.input]), at.y_shape);
}

Gradient quotient(const Vjp& at) {
  const std::string divided = at.build.add("Div", {at.gradient, at.node.inputs[1]});
  return at.summed_to_input(at.input == 0 ? divided : at.apply("Neg", at.times(divided, at.y)), at.y_shape);
}

Gradient power(const Vjp& at) {
  const std::optional<float> exponent = at.graph.scalar_input(at.node, 1);
  return exponent ? Gradient(at.times(at.times(at.gradient, *exponent), over(at, at.y, at.x))) : std::nullopt;
}

/// The result is one of the inputs.
Gradient to_chosen(const Vjp& at) {
  return at.summed_to_input(at.times(at.gradient, at.mask("Equal", at.x, at.y)), at.y_shape);
}

Gradient to_branch(const Vjp& at) {
  Names inputs{at.node.inputs[0], at.build.scalar(0), at.build.scalar(0)};
  inputs[at.input] = at.gradient;
  return at.summed_to_input(at.build.add("Where", inputs), at.y_shape);
}

}  // namespace

Rules elementwise_rules() {
  using At = const Vjp&;
  return {
      {"Abs", by_slope([](At at) { return at.apply("Sign", at.x); })},
      {"Add", passed_on},
      {"BatchNormalization", by_slope(batch_norm_slope)},
      {"Cast", passed_on},
      {"Clip", to_chosen},
      {"Cos", by_slope([](At at) { return at.apply("Neg", at.apply("Sin", at.x)); })},
      {"Div", quotient},
      {"Dropout", passed_on},
      {"Elu", by_slope([](At at) {
         return bent(at, at.build.add("Add", {at.y, at.build.scalar(at.node.attribute("alpha", 1.F))}));
       })},
      {"Erf", by_slope([](At at) { return at.times(bell(at, 1), 2 * std::numbers::inv_sqrtpi_v<float>); })},
      {"Exp", by_slope([](At at) { return at.y; })},
      {"Gelu", by_slope(gelu_slope)},
      {"HardSigmoid", by_slope([](At at) { return ramp(at, at.y, at.node.attribute("alpha", 0.2F)); })},
      {"HardSwish", by_slope(hard_swish_slope)},
      {"Identity", passed_on},
      {"LeakyRelu", by_slope([](At at) { return bent(at, at.build.scalar(at.node.attribute("alpha", 0.01F))); })},
      {"Log", by_slope([](At at) { return over(at, at.build.scalar(1), at.x); })},
      {"Max", to_chosen},
      {"Min", to_chosen},
      {"Mish", by_slope(mish_slope)},
      {"Mul", product},
      {"Neg", by_slope([](At at) { return at.build.scalar(-1); })},
      {"PRelu", by_slope([](At at) { return bent(at, at.node.inputs[1]); })},
      {"Pow", power},
      {"Reciprocal", by_slope([](At at) { return at.apply("Neg", at.times(at.y, at.y)); })},
      {"Relu", by_slope([](At at) { return at.apply("Sign", at.y); })},
      {"Sigmoid", by_slope([](At at) { return at.minus(at.y, at.times(at.y, at.y)); })},
      {"Sin", by_slope([](At at) { return at.apply("Cos", at.x); })},
      {"Softplus", by_slope([](At at) { return at.apply("Sigmoid", at.x); })},
      {"Sqrt", by_slope([](At at) { return over(at, at.build.scalar(0.5F), at.y); })},
      {"Sub", difference},
      {"Sum", passed_on},
      {"Tanh", by_slope([](At at) { return one_minus_square(at, at.y); })},
      {"Where", to_branch},
  };
}

}  // namespace detquant
