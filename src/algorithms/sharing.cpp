// Finds the ranges, zero points and equalization scales that the integer operators force tensors to share.

#include "algorithms/context.hpp"
#include "core/disjoint_sets.hpp"

namespace detquant {
namespace {

bool needs_true_values(const QModel& model, TensorId id) {
  const Activation& tensor = model.source->tensors[id];
  const Placement::Tensor& placed = model.placement.tensors[id];
  const bool is_from_floats = placed.form == Placement::Form::from_floats;
  // With channels last, quantizing with a scale for each is a hundred times slower.
  if (model.rules.placement == QdqPlacement::around_compute) return is_from_floats && tensor.follows_transpose;
  // Equalization is applied and undone by a Mul in float.
  return (is_from_floats && !tensor.input.empty()) ||
         (model.rules.full_integer && (is_from_floats || placed.is_dequantized));
}

class ParameterSets {
 public:
  explicit ParameterSets(const QModel& model) : placement_(model.rules.placement), channels_(model.activations.size()) {
    for (TensorId id = 0; id < channels_.size(); ++id) {
      ranges_.add();
      zero_points_.add();
      const Placement::Tensor& placed = model.placement.tensors[id];
      const bool is_new = placed.is_rounded || placed.is_inside_kernel();
      for (std::size_t channel = 0; is_new && channel < model.source->tensors[id].channels(); ++channel)
        channels_[id].push_back({equalization_.add(), id});
      if (needs_true_values(model, id)) pinned_.push_back(id);
    }
  }

  void add(const FusedOp& op, bool is_gated) {
    const TensorId output = op.outputs[0];
    if (op.moves_data()) {
      move_channels(op);
    } else if (op.gate && placement_ == QdqPlacement::after_activations) {
      pinned_.push_back(op.inputs[0]);  // Equalization is applied after the swish.
    } else if (!op.linear) {
      for (const TensorId input : op.inputs) share_range(input);
      share_equalization(op.inputs[0], output);
    }
    if (is_joint(*op.node)) pinned_.push_back(output);  // Another model reads these integers.
    if (op.kind == FusedOp::Kind::average) share_qparams(op.inputs[0], output);
    if (op.kind == FusedOp::Kind::add) share_equalization(op.inputs[1], output);
    if (op.kind == FusedOp::Kind::multiply) pinned_.push_back(op.inputs[1]);
    if ((op.gate && !is_gated) || (op.clip && op.clip->is("Clip"))) pinned_.push_back(output);
  }

  void share_qparams(TensorId one, TensorId other) {
    ranges_.join(channels_[one].front().range, channels_[other].front().range);
    zero_points_.join(one, other);
  }

  SharedParams finish() {
    SharedParams shared{channels_, {}, std::vector<SharedParams::Equalization>(equalization_.size())};
    for (TensorId id = 0; id < channels_.size(); ++id) {
      shared.zero_point_sets.push_back(zero_points_.find(id));
      for (SharedParams::Channel& channel : shared.channels[id])
        channel = {equalization_.find(channel.equalization), ranges_.find(channel.range)};
    }
    for (const TensorId id : pinned_) {
      for (const SharedParams::Channel& channel : shared.channels[id])
        shared.equalization[channel.equalization].is_pinned = true;
    }
    return shared;
  }

 private:
  void move_channels(const FusedOp& op) {
    for (std::size_t index = 0; index < op.outputs.size(); ++index) {
      const TensorId output = op.outputs[index];
      for (const auto [input, channel] : op.sources[index]) {
        channels_[output].push_back(channels_[input][channel]);
        zero_points_.join(input, output);
      }
      if (placement_ != QdqPlacement::around_compute) share_range(output);
    }
  }

  /// An operator that reads the tensor is told one scale, even if its channels were joined from several.
  void share_range(TensorId tensor) {
    for (const SharedParams::Channel& channel : channels_[tensor])
      ranges_.join(channel.range, channels_[tensor].front().range);
  }

  void share_equalization(TensorId input, TensorId output) {
    for (std::size_t channel = 0; channel < channels_[output].size(); ++channel)
      equalization_.join(channels_[input][channel].equalization, channels_[output][channel].equalization);
  }

  QdqPlacement placement_;
  std::vector<std::vector<SharedParams::Channel>> channels_;
  DisjointSets equalization_;
  DisjointSets ranges_;
  DisjointSets zero_points_;
  std::vector<TensorId> pinned_;
};

}  // namespace

QModel share_parameters(QModel model, const Context& /*context*/) {
  const FusedGraph& source = *model.source;
  ParameterSets sets(model);
  for (OpId id = 0; id < source.ops.size(); ++id) {
    if (model.placement.ops[id].is_integer) sets.add(source.ops[id], model.placement.ops[id].is_gated);
  }
  for (TensorId id = 0; model.rules.full_integer && id < source.tensors.size(); ++id) {
    if (const std::optional<TensorId> origin = source.tensors[id].origin) sets.share_qparams(id, *origin);
  }
  model.shared = sets.finish();
  return model;
}

}  // namespace detquant
