// For a source that is quantized already, as by quantization-aware training.
#include <algorithm>

#include "algorithms/context.hpp"
#include "calibrate/output_range.hpp"
#include "calibrate/range_search.hpp"

namespace detquant {
namespace {

using TensorParams = std::vector<std::optional<QParams>>;

/// Values that are only moved should keep their parameters, so a tensor that has none takes those from after the move.
TensorParams stated_params(const FusedGraph& source, const LearnedScales& learned) {
  TensorParams stated(source.tensors.size());
  for (TensorId id = 0; id < stated.size(); ++id) {
    const auto found = learned.activations.find(source.tensors[id].name);
    if (found != learned.activations.end()) stated[id] = found->second;
  }
  for (auto op = source.ops.rbegin(); op != source.ops.rend(); ++op) {
    if (!op->moves_data() || op->outputs.size() != 1) continue;
    for (const TensorId input : op->inputs) {
      if (!stated[input] && source.tensors[input].readers.size() == 1) stated[input] = stated[op->outputs[0]];
    }
  }
  return stated;
}

/// Those of the one tensor that this one is moved from.
std::optional<QParams> params_before_move(const FusedGraph& source, TensorId id, const TensorParams& settled) {
  const std::optional<OpId> producer = source.tensors[id].producer;
  const bool is_moved = producer && source.ops[*producer].moves_data() && source.ops[*producer].inputs.size() == 1;
  return is_moved ? settled[source.ops[*producer].inputs[0]] : std::nullopt;
}

QParams calibrated_params(const QModel& model, TensorId id, const TensorSensitivity& channels) {
  const Activation& tensor = model.source->tensors[id];
  if (tensor.feeds_decode) return output_params(*model.source, id, channels, model.rules).qparams;
  const auto known = model.rules.inputs.find(tensor.input);
  return known != model.rules.inputs.end() ? known->second
                                           : best_qparams(channels, model.rules.symmetric, model.activations[id].type);
}

/// Moving integers as they are would change their meaning, so such an op gets a DQ and a Q.
void round_after_rescaling_moves(QModel& model) {
  for (OpId id = 0; id < model.layers.size(); ++id) {
    const FusedOp& op = model.source->ops[id];
    if (!op.moves_data() || !model.placement.ops[id].is_integer) continue;
    const auto differs = [&](TensorId tensor) {
      return model.activations[tensor].qparams != model.input_of(id).qparams;
    };
    if (std::ranges::none_of(op.inputs, differs) && std::ranges::none_of(op.outputs, differs)) continue;
    for (const TensorId output : op.outputs) model.placement.tensors[output].is_rounded = true;
  }
}

}  // namespace

// A last layer holds boxes or logits of all sizes, so it stays in float unless it was trained with a scale.
QModel keep_learned_precisions(QModel model, const Context& context) {
  for (const OpId layer : model.source->layers()) {
    const FusedOp& op = model.source->ops[layer];
    const Activation& output = model.source->tensors[op.outputs[0]];
    const bool lacks_scale = output.feeds_decode && model.rules.placement != QdqPlacement::after_activations &&
                             !context.learned->activations.contains(output.name);
    const bool was_trained = context.learned->weights.contains(op.node->name) && !lacks_scale;
    model.precisions[layer] = was_trained || model.rules.full_integer ? LayerPrecision::int8 : LayerPrecision::float32;
  }
  return model;
}

QModel keep_learned_activations(QModel model, const Context& context) {
  const FusedGraph& source = *model.source;
  TensorParams settled = stated_params(source, *context.learned);
  for (TensorId id = 0; id < settled.size(); ++id) {
    std::optional<QParams>& qparams = settled[id];
    const QType type = model.activations[id].type;
    if (!model.placement.tensors[id].has_params()) {
      qparams.reset();
      continue;
    }
    if (!qparams) qparams = params_before_move(source, id, settled);
    if (!qparams) qparams = calibrated_params(model, id, context.sensitivities[id]);
    if (model.rules.symmetric && qparams->zero_point != type.middle())
      qparams = covering(range_of(*qparams, type), true, type);
    const std::size_t channels = source.tensors[id].channels();
    model.activations[id] = model.placement.tensors[id].is_inside_kernel()
                                ? ActivationParams::inside_kernel(type, channels)
                                : ActivationParams::per_tensor(type, *qparams, channels);
  }
  for (OpId id = 0; id < source.ops.size(); ++id) {
    const Node* gate = source.ops[id].gate;
    if (gate && context.learned->activations.contains(gate->output()))
      model.layers[id].gate = context.learned->activations.at(gate->output());
  }
  round_after_rescaling_moves(model);
  return model;
}

}  // namespace detquant
