#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "graph/shapes.hpp"

namespace detquant {

using WireId = std::size_t;
using StepId = std::size_t;

/// A feature map that could hold 8-bit codes.
struct Wire {
  std::string name;
  Shape shape;
  std::optional<StepId> producer;
  std::vector<StepId> readers;
  std::optional<WireId> origin;  ///< Another wire that it comes from through nodes that are no steps and keep a scale.
  bool read_elsewhere = false;   ///< By a node that is no step, or by the user.
  bool transposed = false;       ///< It follows a Transpose, so the runtime may hold it with channels last.
  std::string input;             ///< The input whose values it holds, however they are arranged, if any.
  bool ends_body = false;        ///< It feeds the decode and no learned layer.

  std::size_t channels() const { return shape[1]; }
};

struct ChannelOf {
  WireId wire = 0;
  std::size_t channel = 0;
};

/// One or two nodes that can run as one integer operation.
struct Step {
  enum class Kind {
    conv,
    swish,  ///< x * Sigmoid(x), or x * HardSigmoid(x).
    leaky,  ///< LeakyRelu, or a Relu that follows neither a convolution nor an addition.
    add,
    scale,     ///< The first input times the second, as in squeeze-and-excite.
    average,   ///< Global average pooling.
    channels,  ///< Joins or picks channels.
    pixels,    ///< Picks pixels: MaxPool, Resize to the nearest, or a chain's joint.
  };
  Kind kind = Kind::conv;
  const Node* node = nullptr;
  std::vector<WireId> inputs;
  std::vector<WireId> outputs;
  const Node* gate = nullptr;  ///< Of a swish.
  const Node* clip = nullptr;  ///< The Relu or Clip that ends a convolution or an addition.
  /// For `channels` and `pixels`: where each channel of each output comes from.
  std::vector<std::vector<ChannelOf>> sources;

  /// It passes codes on as they are.
  bool moves_codes() const { return kind == Kind::channels || kind == Kind::pixels; }
  bool is_activation() const { return kind == Kind::swish || kind == Kind::leaky; }
};

/// The quantizer's view of a float graph's body: its steps in order, and the wires between them.
struct Body {
  const Graph& graph;
  Shapes shapes;
  std::vector<Step> steps;
  std::vector<Wire> wires;
  std::vector<const Node*> others;  ///< The body's nodes that are part of no step, in order.

  std::vector<StepId> convolutions() const;
  /// A convolution goes by the name of its node's output.
  const std::string& layer_name(StepId conv) const { return steps[conv].node->output(); }
  /// The activation that alone reads a wire.
  const Step* activation_after(WireId wire) const;
};

/// As integers, its output has the scale of its one input.
bool keeps_scale(const Node& node);

Body find_body(const Graph& graph, Shapes shapes);

}  // namespace detquant
