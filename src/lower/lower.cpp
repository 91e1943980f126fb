#include "lower/lower.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "formats/onnx/onnx.hpp"
#include "lower/lowering.hpp"

namespace detquant {
namespace {

/// Quantized values saturate, which may be all that the Relu or Clip of an op does.
std::optional<std::pair<int, int>> bounds_to_clip(const QModel& model, OpId id, const ActivationParams& output) {
  const FusedOp& op = model.source->ops[id];
  const int highest = output.type.max();
  const auto quantized = [&](float bound) {
    const float value = std::round(bound / output.qparams.scale) + static_cast<float>(output.qparams.zero_point);
    return static_cast<int>(std::clamp<float>(value, 0, highest));
  };
  const auto [low, high] = model.source->clip_bounds(op);
  const std::pair bounds(quantized(low), quantized(high));
  const bool saturates = !model.placement.tensors[op.outputs[0]].is_inside_kernel() && bounds == std::pair(0, highest);
  return op.clip && !saturates ? std::optional(bounds) : std::nullopt;
}

/// Adds what comes between an op's node and one of its outputs, and returns the name under which the node is to give
/// it.
std::string add_epilogue(Lowering& lowering, OpId id, TensorId output) {
  const FusedOp& op = lowering.source.ops[id];
  const ActivationParams& params = lowering.made[output].params;
  const std::string& name = lowering.source.tensors[output].name;
  const auto bounds = bounds_to_clip(lowering.model, id, params);
  Builder& build = lowering.build;

  const bool is_inside_kernel = lowering.model.placement.tensors[output].is_inside_kernel();
  std::string result = is_inside_kernel ? lowering.made[output].dequantized : build.fresh(name + "_unrounded");
  if (bounds && lowering.moves_quantized_values() && !is_inside_kernel) {
    // A Relu between a layer and its Q would keep ONNX Runtime from fusing the two.
    const auto bound = [&](int value) { return build.constant(quantized_tensor(params.type, {}, {value})); };
    build.add("Clip",
              {lowering.qdq(output).quantize(result, params.qparams), bound(bounds->first), bound(bounds->second)}, {},
              lowering.made[output].quantized);
    return result;
  }
  if (!is_inside_kernel) lowering.qdq(output).quantize(result, params.qparams, lowering.made[output].quantized);
  if (bounds) {
    Node clip = *op.clip;
    clip.outputs = {std::exchange(result, build.fresh(name + "_unclipped"))};
    // A compiler that takes each operator between a DQ and a Q would leave both of these in float otherwise.
    const bool rounds_first = lowering.model.rules.placement == QdqPlacement::around_all;
    clip.inputs[0] = rounds_first ? lowering.qdq(output).fake_quantize(result, params.qparams) : result;
    build.add(std::move(clip));
  }
  if (op.gate && lowering.model.rules.placement == QdqPlacement::after_activations && !params.is_per_tensor()) {
    const std::string equalized = std::exchange(result, build.fresh(name + "_true"));
    add_equalization(lowering, result, output, Equalization::apply, equalized);
  }
  return result;
}

void add_op(Lowering& lowering, OpId id) {
  const QModel& model = lowering.model;
  const FusedOp& op = lowering.source.ops[id];
  const bool needs_no_qdq =
      lowering.moves_quantized_values() && !op.linear && !model.placement.tensors[op.outputs[0]].is_rounded;
  Node node = *op.node;
  if (op.linear || op.gate) node.inputs.resize(op.inputs.size());
  for (std::size_t index = 0; index < op.inputs.size(); ++index)
    node.inputs[index] = needs_no_qdq ? lowering.operand(id, index).quantized : lowering.operand(id, index).dequantized;
  for (std::size_t index = 0; index < op.outputs.size(); ++index) {
    const TensorId output = op.outputs[index];
    node.outputs[index] = needs_no_qdq ? lowering.made[output].quantized : add_epilogue(lowering, id, output);
  }

  if (op.linear) {
    LayerTensors& names = lowering.result.layers[id];
    names = node.is("MatMul") ? add_product(lowering, id, node)
                              : add_layer(lowering.build, node, *op.linear, stored_layer(model, id));
    names.quantized_input = lowering.operand(id, 0).quantized;
    return;
  }
  if (op.gate) node.inputs.push_back(add_gate(lowering, id));
  if (node.is("Pad") && needs_no_qdq) {
    const ActivationParams& params = lowering.operand(id, 0).params;
    node.inputs.resize(3);
    node.inputs[2] = lowering.build.constant(quantized_tensor(params.type, {}, {params.qparams.zero_point}));
  }
  // ONNX Runtime has an integer LeakyRelu, but no integer Relu.
  if (node.is("Relu") && lowering.moves_quantized_values())
    node = {"LeakyRelu", node.inputs, node.outputs, {{"alpha", 0.F}}, node.name};
  lowering.build.add(std::move(node));
}

}  // namespace

Lowered lower(const QModel& model) {
  Lowering lowering(model);
  for (TensorId tensor = 0; tensor < model.activations.size(); ++tensor) {
    if (model.placement.tensors[tensor].has_params()) add_conversions(lowering, tensor);
  }
  for (OpId op = 0; op < model.layers.size(); ++op) {
    if (model.placement.ops[op].is_integer) add_op(lowering, op);
    if (model.precisions[op] == LayerPrecision::weight_only) add_weight_only(lowering, op);
  }
  add_other_nodes(lowering);
  lowering.build.finish();
  lowering.result.graph = with_16_bit_opset(std::move(lowering.result.graph));
  return std::move(lowering.result);
}

}  // namespace detquant
