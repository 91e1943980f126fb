#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/coding.hpp"
#include "detquant/options.hpp"
#include "graph/graph.hpp"
#include "graph/links.hpp"
#include "graph/operators.hpp"
#include "graph/shapes.hpp"

namespace detquant {

using Rewrite = std::function<void(Graph&, const Shapes&)>;

/// Nanoseconds on a nominal core. They are fixed, so that the model we write does not depend on this machine.
struct KernelTimes {
  double dense = 0;      ///< A multiply-add.
  double depthwise = 0;  ///< A multiply-add.
  double swish = 0;      ///< An element, as are the rest.
  double other = 0;
};

/// What keeps the sums of a CPU without VNNI from saturating: see `safe_pair_sum`.
struct PairRule {
  /// The most that two neighbouring weights of one sign may add up to, in a filter laid out as rows, columns, channels.
  /// 0 for no limit.
  int limit = 0;
  bool spans_taps = true;  ///< After an odd number of channels, a pair reaches into the next column.
};

/// Where a model's Q and DQ nodes sit.
enum class Style {
  raw_codes,  ///< Around each operator that computes. The others move codes, and a tensor's scale may change with them.
  coded,      ///< Around each operator, and a scale changes only at a Q.
  fused,      ///< The same, but a convolution gives floats, which are rounded after its activation.
};

/// What a runtime's integer kernels need.
struct TargetRules {
  std::string name;
  Runtime runtime = Runtime::ort;       ///< What checks and times the result.
  std::vector<Rewrite> float_rewrites;  ///< Before the fit, so that it fits what will really run.
  std::vector<Rewrite> final_rewrites;  ///< On the quantized graph. They must not change what the fit saw.
  Style style = Style::raw_codes;
  bool symmetric = false;                ///< Zero lies in the middle of every activation's codes.
  bool fuses_residuals = false;          ///< A convolution adds a residual before its result is rounded.
  bool free_gates = false;               ///< A scale for each channel through an activation takes no time.
  bool coded_outputs = false;            ///< The last layers give codes even in the fused style, and so do joints.
  bool per_tensor = false;               ///< A layer's weights have one scale.
  bool full_integer = false;             ///< No float operator comes before the decode.
  bool rounds_tail = false;              ///< Nor does one come after the last layers.
  std::map<std::string, Coding> inputs;  ///< The codes of those that have fixed ones, if an integer layer reads them.
  /// A convolution with fewer input channels runs faster in float.
  std::int64_t fewest_input_channels = 0;
  PairRule pairs;        ///< For a convolution that gives codes.
  PairRule fused_pairs;  ///< For one that gives floats.
  KernelTimes integer_times;
  KernelTimes float_times;
  double gate_time = 0;        ///< An element, to give an activation a scale for each channel.
  double conversion_time = 0;  ///< An element, between codes and floats.
  /// The convolutions that the runtime really runs as integers on this sample, by the names of their nodes or of their
  /// weights. Absent if it cannot be asked.
  std::function<NameSet(const Graph&, const Tensors&)> integer_layers;
};

TargetRules onnxruntime_target();
/// Plain QDQ, which the compilers of accelerators read and ONNX Runtime runs.
TargetRules accelerator_target();
TargetRules openvino_target();
TargetRules tensorrt_target();
TargetRules litert_target();

/// Applies each rewrite with the shapes that the graph has by then.
void apply_rewrites(Graph& graph, const std::vector<Rewrite>& rewrites, const Tensors& sample);

}  // namespace detquant
