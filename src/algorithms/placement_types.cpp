// Decides which integer ops have 16-bit activations, and where values are requantized between the two types.
#include <algorithm>

#include "algorithms/placement.hpp"

namespace detquant {
namespace {

/// What is outside the fused ops then reads and makes integers, all of one type.
bool has_outer_integers(const QuantRules& rules) { return rules.full_integer || rules.quantized_outputs; }

/// For each op: its result reaches a 16-bit layer or a float node before it has to be rounded to 8 bits.
std::vector<bool> gains_from_16_bits(const FusedGraph& source, const Precisions& precisions, const QuantRules& rules,
                                     const Placement& placement) {
  std::vector<bool> gains(source.ops.size());
  const auto is_wanted = [&](TensorId id) {
    return (placement.tensors[id].is_dequantized && !has_outer_integers(rules)) ||
           std::ranges::any_of(source.tensors[id].readers, [&](OpId reader) -> bool { return gains[reader]; });
  };
  for (OpId id = source.ops.size(); id-- > 0;) {
    const FusedOp& op = source.ops[id];
    gains[id] = op.linear ? is_int16(precisions[id]) : std::ranges::any_of(op.outputs, is_wanted);
  }
  return gains;
}

}  // namespace

void choose_types(const FusedGraph& source, const Precisions& precisions, const QuantRules& rules,
                  Placement& placement) {
  for (Placement::Tensor& tensor : placement.tensors) tensor.type = rules.outer_type();
  const std::vector<bool> gains = gains_from_16_bits(source, precisions, rules, placement);
  const auto has_16_bits = [&](TensorId id) { return placement.tensors[id].type == quint16; };
  for (OpId id = 0; id < source.ops.size(); ++id) {
    if (!placement.ops[id].is_integer) continue;
    const FusedOp& op = source.ops[id];
    // Most of what a layer gains is that its result is not rounded before its activation function.
    const bool follows = (gains[id] || op.is_activation_function()) && std::ranges::any_of(op.inputs, has_16_bits);
    const QType type = rules.activations.value_or((op.linear ? gains[id] : follows) ? quint16 : quint8);
    placement.ops[id].type = type;
    for (const TensorId input : op.inputs)
      placement.tensors[input].is_requantized |= placement.tensors[input].type != type;
    for (const TensorId output : op.outputs) {
      Placement::Tensor& made = placement.tensors[output];
      made.type = type;
      made.is_requantized = made.is_dequantized && has_outer_integers(rules) && type != rules.outer_type();
    }
  }
}

}  // namespace detquant
