#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "quant/fused_graph.hpp"
#include "quant/precision.hpp"
#include "quant/range.hpp"
#include "quant/weights.hpp"

namespace detquant {

/// Which ops run as integers and which tensors are quantized. It follows from the layers' precisions.
struct Placement {
  struct Op {
    bool is_integer = false;
    bool is_gated = false;  ///< A swish that keeps a scale for each channel.
    bool is_hard = false;   ///< A Swish that becomes a hard-swish.
    QType type = quint8;    ///< Of all that it reads and makes.
  };

  enum class Form {
    floats,
    integer,        ///< An integer op makes it.
    from_floats,    ///< It is made in float, and quantized for an integer op.
    inside_kernel,  ///< An integer op makes it, but it stays in float, with an equalization scale for each channel.
  };

  struct Tensor {
    Form form = Form::floats;
    bool is_rounded = false;      ///< A Q makes it. Else its values are only moved there, or are not quantized.
    bool is_dequantized = false;  ///< An integer op makes it, and something reads it as floats.
    QType type = quint8;          ///< In which it is made.
    bool is_requantized = false;  ///< Something reads it with the other number of bits.

    /// The error from rounding it, over that of one rounding to 8 bits.
    double rounding_error() const {
      if (type == quint8 || is_requantized) return is_rounded || type != quint8 ? 1 : 0;
      return is_rounded ? 1.0 / (int16_refinement * int16_refinement) : 0;
    }
    bool has_params() const { return form != Form::floats; }
    bool is_inside_kernel() const { return form == Form::inside_kernel; }
  };

  std::vector<Op> ops;
  std::vector<Tensor> tensors;
};

/// The parameters that integer operators force tensors to share. A set of tensors goes by the first of them.
/// A channel's scale is that of its range times its equalization scale.
struct SharedParams {
  struct Channel {
    std::size_t equalization = 0;  ///< An index into `equalization`.
    TensorId range = 0;            ///< A key of `ranges`.
  };

  struct Equalization {
    float scale = 1;         ///< At most 1.
    bool is_pinned = false;  ///< An operator needs the true values of these channels, so the scale stays 1.
  };

  std::vector<std::vector<Channel>> channels;  ///< For each tensor that has parameters.
  std::vector<TensorId> zero_point_sets;       ///< For each tensor, the set that shares its zero point.
  std::vector<Equalization> equalization;
  std::map<TensorId, Range> ranges;     ///< What the widest channel can hold.
  std::map<TensorId, int> zero_points;  ///< First estimates, from which the search for the ranges starts.
};

/// What is settled for one fused op. All but `gate` and `hard_slope` are for linear layers.
struct QLayer {
  bool is_fixed = false;           ///< Its precision was settled before any search.
  bool has_fixed_storage = false;  ///< So was whether a float layer's weights are stored in 8 bits.
  bool is_named = false;           ///< By --keep-float, so it is not narrowed to FP16 either.
  std::string reason;              ///< For its precision, unless that is the usual one.
  float shared_multiplier = 0;     ///< See `WeightLimits`.
  std::optional<QWeights> weights;
  std::optional<QParams> gate;  ///< For a swish: those that its Sigmoid was trained with.
  float hard_slope = 0;         ///< For a Swish: that of the hard sigmoid that comes nearest to its own.
};

/// A node that is part of no fused op, and is quantized all the same.
struct QNode {
  const Node* node = nullptr;
  QParams output;
  std::optional<QParams> filters;  ///< Of a convolution whose filters are computed.
};

/// A float graph with each tensor's quantization. It is all the state that the algorithms pass on, and all that `lower`
/// reads.
struct QModel {
  QModel(std::shared_ptr<const FusedGraph> float_graph, QuantRules its_rules)
      : source(std::move(float_graph)),
        rules(std::move(its_rules)),
        precisions(source->ops.size()),
        layers(source->ops.size()) {}

  std::vector<OpId> integer_layers() const;
  const ActivationParams& input_of(OpId op) const { return activations[source->ops[op].inputs[0]]; }
  const ActivationParams& output_of(OpId op) const { return activations[source->ops[op].outputs[0]]; }
  FloatWeights float_weights(OpId layer) const { return weights_for(*source->ops[layer].linear, input_of(layer)); }

  /// A tensor's parameters, with 8 or 16 bits.
  ActivationParams params_in(TensorId tensor, QType type) const;
  WeightLimits weight_limits(OpId layer) const;

  /// The tensors that integer ops make with one scale, in the outer type, and those that the source itself dequantizes.
  std::map<std::string, QParams> dequantized_tensors() const;
  /// Those that a float tensor is quantized with for an integer op, if it is, and with one scale.
  std::optional<QParams> wanted_qparams(const std::string& tensor) const;

  std::shared_ptr<const FusedGraph> source;
  QuantRules rules;
  Precisions precisions;
  std::vector<QLayer> layers;              ///< For each op.
  std::map<TensorId, Range> fixed_ranges;  ///< From a plan, or of inputs.
  Placement placement;
  SharedParams shared;
  std::vector<ActivationParams> activations;  ///< For each tensor, as with 8 bits.
  /// In a fully integer model: the graph's float inputs, and the nodes outside the fused ops, in order.
  std::map<std::string, QParams> inputs;
  std::vector<QNode> other_nodes;
};

}  // namespace detquant
