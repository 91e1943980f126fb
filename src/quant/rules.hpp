#pragma once

#include <map>
#include <optional>

#include "core/qparams.hpp"
#include "graph/links.hpp"

namespace detquant {

/// Where a model's Q and DQ nodes sit.
enum class QdqPlacement {
  /// Around each operator that computes. Those that only move data work on the quantized values themselves, so a Concat
  /// can join tensors whose scales differ.
  around_compute,
  around_all,         ///< Around each operator, and a scale changes only at a Q.
  after_activations,  ///< The same, but a linear layer gives floats, which are quantized after its activation.
};

/// What keeps the sums of a CPU without VNNI from saturating: see `safe_pair_sum`.
struct PairRule {
  /// The most that two neighbouring weights of one sign may add up to, in a filter laid out as rows, columns, channels.
  /// 0 for no limit.
  int limit = 0;
  /// After an odd number of channels, a pair reaches into the next column. Else it does so only in a grouped
  /// convolution, and there only on some CPUs.
  bool spans_taps = true;
};

/// Nanoseconds on a nominal core. They are fixed, so that the model we write does not depend on this machine.
struct Costs {
  struct Kernels {
    double dense = 0;      ///< For a multiply-add.
    double depthwise = 0;  ///< For a multiply-add.
    double swish = 0;      ///< For an element, as are the rest.
    double other = 0;
  };
  Kernels integer;
  Kernels floating;
  double gate = 0;          ///< To give an activation function a scale for each channel.
  double conversion = 0;    ///< To quantize, dequantize or requantize.
  double sigmoid = 0;       ///< What a hard-swish saves over a Swish. 0 where it cannot take its place.
  double int16_factor = 2;  ///< What 16-bit activations do to the time of an integer kernel.
};

/// What the integer kernels of a target need, and what the user asked of the model.
struct QuantRules {
  QdqPlacement placement = QdqPlacement::around_compute;
  QType weights = qint8;
  NameSet float_ops;                ///< The kinds of linear layer that it has no integer kernel for.
  bool has_weight_only = false;     ///< It turns 8-bit weights into floats once, when it loads the model.
  bool symmetric = false;           ///< Every activation has its zero point in the middle.
  bool asymmetric_weights = false;  ///< The kernels also take unsigned weights with any zero point.
  bool fuses_residuals = false;     ///< A linear layer adds a residual before its result is quantized.
  bool free_gates = false;          ///< A scale for each channel through an activation function takes no time.
  /// A layer with fewer input channels runs faster in float.
  std::int64_t fewest_input_channels = 0;
  /// With fewer multiply-adds, a matrix product saves less time than the nodes around it take.
  std::int64_t least_product = 2'000'000;
  PairRule pairs;        ///< For a layer that gives quantized values.
  PairRule fused_pairs;  ///< For one that gives floats.
  Costs costs;
  bool has_int16 = false;        ///< A layer's activations may have 16 bits. Only with `around_all`.
  bool symmetric_int16 = false;  ///< They then have their zero point in the middle, even gates and probabilities.
  double usual_int16_share = 0;  ///< Of the multiply-adds, that the search may give 16 bits before any fallback.
  bool has_float_layers = true;  ///< Else only the user leaves a layer in float.

  bool per_tensor = false;         ///< A layer's weights have one scale.
  bool quantized_outputs = false;  ///< The last layers and a chain's joints give quantized values under any placement.
  bool full_integer = false;       ///< No float operator comes before the decode.
  bool quantized_tail = false;     ///< Nor does one come after the last layers.
  std::map<std::string, QParams> inputs;  ///< Of the inputs whose parameters are known before any is seen.
  std::optional<QType> activations;       ///< Of every integer op. Else the search chooses.

  /// The type of quantized values outside the fused ops, such as in attention and at the outputs.
  QType outer_type() const { return activations.value_or(quint8); }

  /// From those for 8 bits. Parameters that are shared there are shared in either type.
  QParams in_type(QParams qparams, QType type) const {
    return type == quint16 ? with_16_bits(qparams, symmetric_int16) : qparams;
  }
  bool is_symmetric(QType type) const { return type == quint16 ? symmetric_int16 : symmetric; }

  /// For values from 0 to 1, both ends included.
  QParams gate_qparams(QType type) const {
    const int zero_point = symmetric_int16 && type == quint16 ? type.middle() : 0;
    return {1.F / static_cast<float>(type.max() - zero_point), zero_point};
  }
  /// TFLite and QNN prescribe these for a sigmoid and a softmax.
  QParams probability_qparams(QType type) const {
    const int zero_point = gate_qparams(type).zero_point;
    return {1.F / static_cast<float>(type.max() + 1 - zero_point), zero_point};
  }
};

}  // namespace detquant
