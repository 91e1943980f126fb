#include "quant/qmodel.hpp"

namespace detquant {

std::vector<OpId> QModel::integer_layers() const {
  std::vector<OpId> ids = source->layers();
  std::erase_if(ids, [&](OpId id) { return !placement.ops[id].is_integer; });
  return ids;
}

ActivationParams QModel::params_in(TensorId tensor, QType type) const {
  const ActivationParams& narrow = activations[tensor];
  if (type == narrow.type) return narrow;
  ActivationParams wide = ActivationParams::per_tensor(type, rules.in_type(narrow.qparams, type), narrow.scales.size());
  std::ranges::transform(narrow.scales, wide.scales.begin(),
                         [&](float scale) { return rules.in_type({scale}, type).scale; });
  return wide;
}

WeightLimits QModel::weight_limits(OpId layer) const {
  const FusedOp& op = source->ops[layer];
  const float multiplier = layers[layer].shared_multiplier;
  // Only kernels that multiply bytes saturate.
  if (placement.ops[layer].type == quint16)
    return {op.linear->geometry, rules.weights, {2 * rules.weights.max()}, multiplier, int16_refinement};
  // ONNX Runtime multiplies matrices as integers whatever they give.
  const bool is_fused = placement.tensors[op.outputs[0]].is_inside_kernel() && !op.linear->has_channels_last;
  return {op.linear->geometry, rules.weights, is_fused ? rules.fused_pairs : rules.pairs, multiplier};
}

std::map<std::string, QParams> QModel::dequantized_tensors() const {
  std::map<std::string, QParams> tensors;
  for (const Node& node : source->graph.nodes) {
    const std::optional<QParams> stated = node.is("DequantizeLinear") ? qparams_of(source->graph, node) : std::nullopt;
    if (stated) tensors[node.output()] = *stated;
  }
  for (TensorId id = 0; id < activations.size(); ++id) {
    if (placement.tensors[id].form == Placement::Form::integer && activations[id].is_per_tensor())
      tensors[source->tensors[id].name] = rules.in_type(activations[id].qparams, rules.outer_type());
  }
  return tensors;
}

std::optional<QParams> QModel::wanted_qparams(const std::string& tensor) const {
  const std::optional<TensorId> id = source->find(tensor);
  if (!id || placement.tensors[*id].form != Placement::Form::from_floats || !activations[*id].is_per_tensor())
    return std::nullopt;
  return rules.in_type(activations[*id].qparams, rules.outer_type());
}

}  // namespace detquant
