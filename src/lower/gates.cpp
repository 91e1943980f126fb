// The Sigmoid or HardSigmoid of a swish, which needs its input's true values.
#include <cmath>

#include "lower/lowering.hpp"
#include "quant/activation_function.hpp"

namespace detquant {
namespace {

/// A sigmoid rounds to 0 or 1 past the logit of one part in 2^(bits + 1), which for 8 bits is about 6.3.
QParams logit_qparams(QType type) {
  const float reach = 6.3F * (static_cast<float>(type.bits + 1) / 9);
  return {reach / static_cast<float>(type.middle() - 1), type.middle()};
}

/// Quantizes gain * x + shift, where x is the tensor's true values. A depthwise 1x1 convolution is the fastest way to
/// undo its equalization.
std::string quantize_line(Lowering& lowering, TensorId tensor, float gain, float shift, QParams result) {
  const QuantRules& rules = lowering.model.rules;
  const ActivationParams& input = lowering.made[tensor].params;
  const auto channels = std::ssize(input.scales);
  const LinearView layer{.geometry = {channels, channels, 1, {1, 1}},
                         .weights = Tensor({channels, 1, 1, 1}, std::vector(channels, gain)),
                         .bias = std::vector(channels, shift)};
  const float multiplier =
      std::abs(gain) * input.qparams.scale / static_cast<float>(rules.weights.max()) / result.scale;
  // A filter has one weight, so no pair can saturate.
  const WeightLimits limits(layer.geometry, rules.weights, {safe_pair_sum}, rules.per_tensor ? multiplier : 0);
  const ActivationParams output = ActivationParams::per_tensor(input.type, result, channels);

  Builder& build = lowering.build;
  const Node conv{"Conv",
                  {lowering.made[tensor].dequantized},
                  {build.fresh("gate")},
                  {{"group", channels}, {"kernel_shape", Ints{1, 1}}},
                  build.fresh("GateConv")};
  add_layer(build, conv, layer, {round_to_nearest(weights_for(layer, input), output, limits), input, output});
  return lowering.qdq(tensor).quantize(conv.output(), result);
}

std::string add_sigmoid(Lowering& lowering, TensorId tensor, std::optional<QParams> learned) {
  const Qdq qdq = lowering.qdq(tensor);
  std::string logits = lowering.made[tensor].dequantized;
  if (!lowering.made[tensor].params.is_per_tensor()) {
    logits = quantize_line(lowering, tensor, 1, 0, logit_qparams(qdq.type));
    // OpenCV fuses a Sigmoid into the uint8 convolution that feeds only it, and gets that wrong. The Identity keeps it
    // from that, and ONNX Runtime drops the Identity.
    if (lowering.moves_quantized_values()) logits = lowering.build.add("Identity", {logits});
    logits = qdq.dequantize(logits, logit_qparams(qdq.type));
  }
  const QParams result = lowering.moves_quantized_values()
                             ? learned.value_or(lowering.model.rules.gate_qparams(qdq.type))
                             : lowering.model.rules.probability_qparams(qdq.type);
  return qdq.fake_quantize(lowering.build.add("Sigmoid", {logits}), result);
}

/// Quantized values saturate at 0 only if that is their zero point.
std::string without_negatives(const Qdq& qdq, const std::string& dequantized, QParams qparams) {
  return qparams.zero_point == 0 ? dequantized : qdq.fake_quantize(qdq.builder.add("Relu", {dequantized}), qparams);
}

/// A hard sigmoid is a line that the saturation of its Q clips to 0..1.
std::string add_hard_sigmoid(Lowering& lowering, TensorId tensor, const ActivationFunction& line) {
  const ActivationParams& input = lowering.made[tensor].params;
  const Qdq qdq = lowering.qdq(tensor);
  const QParams result = lowering.model.rules.gate_qparams(qdq.type);
  if (!lowering.moves_quantized_values() || !input.is_per_tensor() || line.slope <= 0 || line.offset <= 0)
    return without_negatives(
        qdq, qdq.dequantize(quantize_line(lowering, tensor, line.slope, line.offset, result), result), result);
  // The slope is only another scale for the same integers.
  const std::string sloped =
      qdq.dequantize(lowering.made[tensor].quantized, {input.qparams.scale * line.slope, input.qparams.zero_point});
  const std::string offset = qdq.constant(Tensor::scalar(line.offset), {line.offset, 0});
  return qdq.fake_quantize(lowering.build.add("Add", {sloped, offset}), result);
}

/// In place of a Sigmoid. With one scale it is only a clip of the quantized values, which are then read as 0..1.
std::string add_fitted_gate(Lowering& lowering, TensorId tensor, float slope) {
  const QTensor& input = lowering.made[tensor];
  const auto [scale, zero_point] = input.params.qparams;
  const auto reach = static_cast<int>(std::lround(0.5F / (slope * scale)));
  const Qdq qdq = lowering.qdq(tensor);
  const std::string name = qdq.builder.fresh(std::string(fitted_gate_mark));
  if (!input.params.is_per_tensor() || reach > zero_point) {
    const QParams result = lowering.model.rules.gate_qparams(qdq.type);
    return qdq.dequantize(quantize_line(lowering, tensor, slope, 0.5F, result), result, name);
  }
  const auto bound = [&](int value) { return qdq.builder.constant(quantized_tensor(qdq.type, {}, {value})); };
  const std::string clipped =
      qdq.builder.add("Clip", {input.quantized, bound(zero_point - reach), bound(zero_point + reach)});
  return qdq.dequantize(clipped, {0.5F / static_cast<float>(reach), zero_point - reach}, name);
}

}  // namespace

std::string add_gate(Lowering& lowering, OpId id) {
  const FusedOp& swish = lowering.source.ops[id];
  const TensorId input = swish.inputs[0];
  if (lowering.model.rules.placement == QdqPlacement::after_activations)
    return lowering.build.add(swish.gate->op, {lowering.made[input].dequantized}, swish.gate->attributes);
  if (lowering.model.placement.ops[id].is_hard)
    return add_fitted_gate(lowering, input, lowering.model.layers[id].hard_slope);
  return swish.gate->is("Sigmoid") ? add_sigmoid(lowering, input, lowering.model.layers[id].gate)
                                   : add_hard_sigmoid(lowering, input, ActivationFunction(&swish));
}

}  // namespace detquant
