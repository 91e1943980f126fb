// Decides where the Q and DQ nodes go.
#include "algorithms/placement.hpp"

#include <algorithm>

#include "algorithms/context.hpp"

namespace detquant {
namespace {

using Form = Placement::Form;
using Kind = FusedOp::Kind;

class Placer {
 public:
  Placer(const FusedGraph& source, const Precisions& precisions, const QuantRules& rules)
      : source_(source),
        precisions_(precisions),
        rules_(rules),
        is_wanted_(source.tensors.size()),
        placement_{std::vector<Placement::Op>(source.ops.size()),
                   std::vector<Placement::Tensor>(source.tensors.size())} {}

  Placement place() && {
    for (OpId id = source_.ops.size(); id-- > 0;) {
      if (!wants_integers(id)) continue;
      for (const TensorId input : source_.ops[id].inputs) is_wanted_[input] = true;
    }
    for (OpId id = 0; id < source_.ops.size(); ++id) {
      if (runs_as_integers(id)) {
        make_integer(id);
      } else {
        leave_in_float(id);
      }
    }
    for (TensorId id = 0; id < source_.tensors.size(); ++id) {
      if (!has_kernel_that_gives_floats(id) || !can_stay_inside_kernel(id)) continue;
      placement_.tensors[id].form = Form::inside_kernel;
      placement_.tensors[id].is_rounded = false;
    }
    if (rules_.has_int16) choose_types(source_, precisions_, rules_, placement_);
    return std::move(placement_);
  }

 private:
  bool is_integer(TensorId tensor) const { return placement_.tensors[tensor].form == Form::integer; }

  /// Only accelerators and LiteRT have integer kernels for all forms of it.
  bool lacks_kernel(const FusedOp& op) const {
    return op.kind == Kind::average && rules_.placement != QdqPlacement::around_all;
  }

  /// It is an integer layer or joint, or its result reaches one.
  bool wants_integers(OpId id) const {
    const FusedOp& op = source_.ops[id];
    if (op.linear) return !is_float(precisions_[id]);
    if (is_joint(*op.node)) return rules_.quantized_outputs;
    if (lacks_kernel(op)) return false;
    return std::ranges::any_of(op.outputs, [&](TensorId output) -> bool { return is_wanted_[output]; });
  }

  /// The second input of a product is only its gate.
  bool is_fed_integers(const FusedOp& op) const {
    if (op.kind == Kind::multiply) return is_integer(op.inputs[0]);
    return std::ranges::any_of(op.inputs, [&](TensorId input) { return is_integer(input); });
  }

  /// An op without weights keeps the form of its input, unless only floats are wanted of it.
  bool runs_as_integers(OpId id) const {
    const FusedOp& op = source_.ops[id];
    if (op.linear) return wants_integers(id);
    if (rules_.full_integer) return true;
    if (is_joint(*op.node)) return wants_integers(id);
    // Pool before dequantizing: the output is smaller.
    const bool pays = wants_integers(id) || op.kind == Kind::global_pool || is_added_inside_layer(op);
    return pays && is_fed_integers(op);
  }

  bool has_gate(const FusedOp& op) const {
    if (op.kind != Kind::swish) return false;
    // With a Q after every operator, a hard gate is a depthwise convolution anyway.
    if (rules_.free_gates || (rules_.placement == QdqPlacement::around_all && op.gate->is("HardSigmoid"))) return true;
    const std::optional<OpId> layer = source_.tensors[op.inputs[0]].producer;
    return layer && is_gated(precisions_[*layer]);
  }

  bool becomes_hard(const FusedOp& op) const {
    const std::optional<OpId> layer = source_.tensors[op.inputs[0]].producer;
    return op.is_swish() && rules_.costs.sigmoid > 0 && layer && is_hard(precisions_[*layer]);
  }

  void make_integer(OpId id) {
    const FusedOp& op = source_.ops[id];
    placement_.ops[id] = {.is_integer = true, .is_gated = has_gate(op), .is_hard = becomes_hard(op)};
    for (const TensorId input : op.inputs) {
      if (!is_integer(input)) placement_.tensors[input] = {.form = Form::from_floats, .is_rounded = true};
    }
    for (const TensorId output : op.outputs)
      placement_.tensors[output] = {.form = Form::integer,
                                    .is_rounded = !op.moves_data(),
                                    .is_dequantized = source_.tensors[output].is_read_elsewhere};
  }

  void leave_in_float(OpId id) {
    for (const TensorId input : source_.ops[id].inputs) {
      if (is_integer(input)) placement_.tensors[input].is_dequantized = true;
    }
  }

  /// An integer layer makes it, perhaps through its activation function, and one op reads it.
  bool comes_straight_from_layer(TensorId id) const {
    const Activation& tensor = source_.tensors[id];
    if (!tensor.producer || !placement_.ops[*tensor.producer].is_integer || tensor.readers.size() != 1 ||
        tensor.is_read_elsewhere)
      return false;
    const FusedOp& maker = source_.ops[*tensor.producer];
    return maker.linear || (maker.is_activation_function() && placement_.tensors[maker.inputs[0]].is_inside_kernel());
  }

  /// The target adds the op's other input inside the layer that makes this one. Of two that could, the later does.
  bool takes_residual(const FusedOp& op, TensorId side) const {
    if (!rules_.fuses_residuals || op.kind != Kind::add || !comes_straight_from_layer(side)) return false;
    const TensorId other = op.inputs[op.inputs[0] == side ? 1 : 0];
    return !comes_straight_from_layer(other) || source_.tensors[other].producer < source_.tensors[side].producer;
  }

  /// The target does that whatever reads the sum, and then needs the residual quantized.
  bool is_added_inside_layer(const FusedOp& op) const {
    return std::ranges::any_of(op.inputs, [&](TensorId input) { return takes_residual(op, input); });
  }

  /// Of ONNX Runtime's integer kernels, only the matrix product can.
  bool has_kernel_that_gives_floats(TensorId id) const {
    return rules_.placement == QdqPlacement::after_activations ||
           (rules_.placement == QdqPlacement::around_compute && source_.tensors[id].has_channels_last);
  }

  /// No integer op needs it quantized.
  bool can_stay_inside_kernel(TensorId id) const {
    const Activation& tensor = source_.tensors[id];
    if (!is_integer(id) || !placement_.tensors[id].is_rounded || (rules_.quantized_outputs && tensor.feeds_decode))
      return false;
    return std::ranges::all_of(tensor.readers, [&](OpId reader) {
      const FusedOp& op = source_.ops[reader];
      return !placement_.ops[reader].is_integer || op.is_activation_function() || takes_residual(op, id);
    });
  }

  const FusedGraph& source_;
  const Precisions& precisions_;
  const QuantRules& rules_;
  std::vector<bool> is_wanted_;  ///< For each tensor: its integers would reach an integer layer or joint.
  Placement placement_;
};

}  // namespace

Placement place(const FusedGraph& source, const Precisions& precisions, const QuantRules& rules) {
  return Placer(source, precisions, rules).place();
}

QModel place_quantizers(QModel model, const Context& /*context*/) {
  model.placement = place(*model.source, model.precisions, model.rules);
  model.activations.assign(model.source->tensors.size(), {quint8});
  return model;
}

}  // namespace detquant
