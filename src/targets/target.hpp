#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "graph/links.hpp"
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

/// What a runtime's integer kernels need.
struct TargetRules {
  std::vector<Rewrite> float_rewrites;  ///< Before the fit, so that it fits what will really run.
  std::vector<Rewrite> final_rewrites;  ///< On the quantized graph. They must not change what the fit saw.
  /// A convolution with fewer input channels runs faster in float.
  std::int64_t fewest_input_channels = 0;
  /// The most that two neighbouring weights of one sign may add up to, in a filter laid out as rows, columns, channels.
  int pair_limit = 0;
  KernelTimes integer_times;
  KernelTimes float_times;
  double gate_time = 0;        ///< An element, to give an activation a scale for each channel.
  double conversion_time = 0;  ///< An element, between codes and floats.
  /// The weight tensors of the convolutions that the runtime really runs as integers.
  std::function<NameSet(const Graph&)> integer_weights;
};

TargetRules onnxruntime_target();

/// Applies each rewrite with the shapes that the graph has by then.
void apply_rewrites(Graph& graph, const std::vector<Rewrite>& rewrites, const Tensors& sample);

}  // namespace detquant
