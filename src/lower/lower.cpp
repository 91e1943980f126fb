#include "lower/lower.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "lower/lowering.hpp"

namespace detquant {
namespace {

/// The first with 16-bit QuantizeLinear. ONNX Runtime has its own in any opset.
constexpr std::int64_t opset_with_16_bits = 21;

/// Quantized values saturate, which may be all that the Relu or Clip of an op does.
std::optional<std::pair<int, int>> bounds_to_clip(const QModel& model, OpId id) {
  const FusedOp& op = model.source->ops[id];
  const auto& [scale, zero_point] = model.output_of(id).qparams;
  const int highest = model.output_of(id).type.max();
  const auto top =
      static_cast<int>(std::min<float>(highest, std::round(model.source->clip_limit(op) / scale) + zero_point));
  const bool saturates =
      !model.placement.tensors[op.outputs[0]].is_inside_kernel() && zero_point == 0 && top == highest;
  return op.clip && !saturates ? std::optional(std::pair(zero_point, top)) : std::nullopt;
}

/// Adds what comes between an op's node and one of its outputs, and returns the name under which the node is to give
/// it.
std::string add_epilogue(Lowering& lowering, OpId id, TensorId output) {
  const FusedOp& op = lowering.source.ops[id];
  const ActivationParams& params = lowering.model.activations[output];
  const std::string& name = lowering.source.tensors[output].name;
  const auto bounds = bounds_to_clip(lowering.model, id);
  Builder& build = lowering.build;

  const bool is_inside_kernel = lowering.model.placement.tensors[output].is_inside_kernel();
  std::string result = is_inside_kernel ? lowering.dequantized[output] : build.fresh(name + "_unrounded");
  if (bounds && lowering.moves_quantized_values()) {
    // A Relu between a layer and its Q would keep ONNX Runtime from fusing the two.
    const auto bound = [&](int value) { return build.constant(quantized_tensor(params.type, {}, {value})); };
    build.add("Clip",
              {lowering.qdq(output).quantize(result, params.qparams), bound(bounds->first), bound(bounds->second)}, {},
              lowering.quantized[output]);
    return result;
  }
  if (!is_inside_kernel) lowering.qdq(output).quantize(result, params.qparams, lowering.quantized[output]);
  if (bounds) {
    Node clip = *op.clip;
    clip.outputs = {std::exchange(result, build.fresh(name + "_unclipped"))};
    clip.inputs[0] = result;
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
  const bool needs_no_qdq = lowering.moves_quantized_values() && !model.placement.tensors[op.outputs[0]].is_rounded;
  Node node = *op.node;
  if (!op.moves_data()) node.inputs.resize(op.inputs.size());
  for (std::size_t index = 0; index < op.inputs.size(); ++index)
    node.inputs[index] = (needs_no_qdq ? lowering.quantized : lowering.dequantized)[op.inputs[index]];
  for (std::size_t index = 0; index < op.outputs.size(); ++index) {
    const TensorId output = op.outputs[index];
    node.outputs[index] = needs_no_qdq ? lowering.quantized[output] : add_epilogue(lowering, id, output);
  }

  if (op.linear) {
    LayerTensors& names = lowering.result.layers[id];
    names =
        add_layer(lowering.build, node, *op.linear, *model.layers[id].weights, model.input_of(id), model.output_of(id));
    names.quantized_input = lowering.quantized[op.inputs[0]];
    return;
  }
  if (op.gate) node.inputs.push_back(add_gate(lowering, id));
  // ONNX Runtime has an integer LeakyRelu, but no integer Relu.
  if (node.is("Relu") && lowering.moves_quantized_values())
    node = {"LeakyRelu", node.inputs, node.outputs, {{"alpha", 0.F}}, node.name};
  lowering.build.add(std::move(node));
}

void allow_16_bits(Graph& graph) {
  for (Node& node : graph.nodes) {
    const Tensor* zero_point = is_qdq(node) ? graph.constant_input(node, 2) : nullptr;
    if (zero_point && size_of(zero_point->dtype()) == 2 && graph.opset < opset_with_16_bits)
      graph.other_opsets.emplace(node.domain = "com.microsoft", 1);
  }
}

}  // namespace

Lowered lower(const QModel& model) {
  Lowering lowering(model);
  for (TensorId tensor = 0; tensor < model.activations.size(); ++tensor) {
    if (model.placement.tensors[tensor].has_params()) add_conversions(lowering, tensor);
  }
  for (OpId op = 0; op < model.layers.size(); ++op) {
    if (model.placement.ops[op].is_integer) add_op(lowering, op);
  }
  add_other_nodes(lowering);
  lowering.build.finish();
  allow_16_bits(lowering.result.graph);
  return std::move(lowering.result);
}

}  // namespace detquant
