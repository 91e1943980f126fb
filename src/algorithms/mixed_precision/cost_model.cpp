#include "algorithms/mixed_precision/cost_model.hpp"

namespace detquant {
namespace {

/// Most of the time to convert a feature map goes into moving its channels, which rows have in place already.
constexpr double rows_share = 0.3;

}  // namespace

CostModel::CostModel(const FusedGraph& source, const Costs& costs) : int16_factor_(costs.int16_factor) {
  const double all_work = multiply_adds(source.graph, source.shapes);
  for (const FusedOp& op : source.ops) {
    const auto elements = static_cast<double>(element_count(source.tensors[op.outputs[0]].shape));
    const auto work = static_cast<double>(multiply_adds(*op.node, source.shapes));
    const auto time = [&](const Costs::Kernels& kernels) {
      if (op.linear) return work * (op.linear->geometry.depthwise() ? kernels.depthwise : kernels.dense);
      return elements * (op.gate ? kernels.swish : kernels.other);
    };
    ops_.push_back(
        {time(costs.integer), time(costs.floating), elements * costs.gate, elements * costs.sigmoid, work / all_work});
  }
  for (const Activation& tensor : source.tensors)
    conversions_.push_back(element_count(tensor.shape) * costs.conversion *
                           (tensor.has_channels_last ? rows_share : 1));
}

double CostModel::nanoseconds(const Placement& placement) const {
  double total = 0;
  for (OpId id = 0; id < ops_.size(); ++id) {
    const auto [is_integer, is_gated, is_hard, type] = placement.ops[id];
    const double time = is_integer ? ops_[id].as_integers + (is_gated ? ops_[id].gate : 0) : ops_[id].as_floats;
    total += type == quint16 ? int16_factor_ * time : time - (is_hard ? ops_[id].sigmoid : 0);
  }
  for (TensorId id = 0; id < conversions_.size(); ++id) {
    const Placement::Tensor& tensor = placement.tensors[id];
    total += tensor.is_dequantized || tensor.form == Placement::Form::from_floats ? conversions_[id] : 0;
    total += tensor.is_requantized ? conversions_[id] : 0;
  }
  return total;
}

double CostModel::integer_share(const Placement& placement) const {
  double share = 0;
  for (OpId id = 0; id < ops_.size(); ++id) share += placement.ops[id].is_integer ? ops_[id].share : 0;
  return share;
}

double CostModel::int16_share(const Placement& placement) const {
  double share = 0;
  for (OpId id = 0; id < ops_.size(); ++id) share += placement.ops[id].type == quint16 ? ops_[id].share : 0;
  return share;
}

}  // namespace detquant
