#pragma once

#include <map>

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
  bool spans_taps = true;  ///< After an odd number of channels, a pair reaches into the next column.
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
  double gate = 0;        ///< To give an activation function a scale for each channel.
  double conversion = 0;  ///< To quantize or dequantize.
};

/// What the integer kernels of a target need, and what the user asked of the model.
struct QuantRules {
  QdqPlacement placement = QdqPlacement::around_compute;
  QType activations = quint8;
  QType weights = qint8;
  NameSet linear_ops{"Conv"};       ///< Those of `LinearView` whose weights are fitted.
  bool symmetric = false;           ///< Every activation has its zero point in the middle.
  bool asymmetric_weights = false;  ///< The kernels also take unsigned weights with any zero point.
  bool fuses_residuals = false;     ///< A linear layer adds a residual before its result is quantized.
  bool free_gates = false;          ///< A scale for each channel through an activation function takes no time.
  /// A layer with fewer input channels runs faster in float.
  std::int64_t fewest_input_channels = 0;
  PairRule pairs;        ///< For a layer that gives quantized values.
  PairRule fused_pairs;  ///< For one that gives floats.
  Costs costs;

  bool per_tensor = false;         ///< A layer's weights have one scale.
  bool quantized_outputs = false;  ///< The last layers and a chain's joints give quantized values under any placement.
  bool full_integer = false;       ///< No float operator comes before the decode.
  bool quantized_tail = false;     ///< Nor does one come after the last layers.
  std::map<std::string, QParams> inputs;  ///< Of the inputs whose parameters are known before any is seen.
};

}  // namespace detquant
