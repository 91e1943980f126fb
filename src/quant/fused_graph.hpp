#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "graph/links.hpp"
#include "quant/linear_view.hpp"

namespace detquant {

using TensorId = std::size_t;
using OpId = std::size_t;

/// A tensor between fused ops, which could be quantized.
struct Activation {
  std::string name;
  Shape shape;
  bool has_channels_last = false;  ///< Else it is a feature map, with its channels second.
  std::optional<OpId> producer;
  std::vector<OpId> readers;
  /// Another one that it comes from, through nodes that are part of no fused op and keep its scale.
  std::optional<TensorId> origin;
  bool is_read_elsewhere = false;  ///< By a node that is part of no fused op, or by the user.
  bool has_fixed_shape = false;    ///< Known only for those with their channels last.
  bool follows_transpose = false;  ///< So the runtime may hold it with its channels last.
  std::string input;               ///< The graph's input whose values it holds, however they are arranged, if any.
  bool feeds_decode = false;       ///< And no learned layer.

  std::int64_t channel_axis() const { return has_channels_last ? std::ssize(shape) - 1 : 1; }
  std::size_t channels() const { return shape[channel_axis()]; }
  Shape map_shape() const { return as_feature_map(shape, has_channels_last); }
};

struct ChannelOf {
  TensorId tensor = 0;
  std::size_t channel = 0;
};

/// A few nodes that can run as one integer operation.
struct FusedOp {
  enum class Kind {
    linear,
    swish,       ///< x * Sigmoid(x), or x * HardSigmoid(x).
    leaky_relu,  ///< Also a Relu that follows neither a linear layer nor an addition.
    add,
    multiply,  ///< The first input times the second, as in squeeze-and-excite.
    global_pool,
    average,        ///< AveragePool, or a linear Resize. Its kernels keep the scale.
    move_channels,  ///< Joins or picks channels.
    move_pixels,    ///< MaxPool, Resize to the nearest, Pad with zeros, or a chain's joint.
  };

  Kind kind = Kind::linear;
  const Node* node = nullptr;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  std::optional<LinearView> linear;
  const Node* gate = nullptr;  ///< Of a swish.
  const Node* bias = nullptr;  ///< The Add that gives a MatMul its bias.
  const Node* clip = nullptr;  ///< The Relu or Clip that ends a linear layer or an addition.
  /// For an op that moves data: where each channel of each output comes from.
  std::vector<std::vector<ChannelOf>> sources;

  /// The one that gives its result before any clip.
  const Node& unclipped() const { return bias ? *bias : *node; }
  const Node& last() const { return clip ? *clip : unclipped(); }
  bool moves_data() const { return kind == Kind::move_channels || kind == Kind::move_pixels; }
  bool is_swish() const { return gate && gate->is("Sigmoid"); }  ///< And no hard-swish.
  bool is_activation_function() const { return kind == Kind::swish || kind == Kind::leaky_relu; }
};

/// A float graph, with all that comes before its decode grouped into fused ops.
struct FusedGraph {
  FusedGraph(Graph float_graph, Shapes its_shapes);
  FusedGraph(const FusedGraph&) = delete;  // The ops point to its nodes.
  FusedGraph& operator=(const FusedGraph&) = delete;

  std::vector<OpId> layers() const;
  /// A linear layer goes by the name of its node's output.
  const std::string& layer_name(OpId layer) const { return ops[layer].node->output(); }
  std::optional<TensorId> find(const std::string& tensor) const;
  /// The activation function that alone reads a tensor, if there is one.
  const FusedOp* function_after(TensorId tensor) const;
  /// The bounds of the op's Relu or Clip, which are infinite where it has none.
  std::ranges::minmax_result<float> clip_bounds(const FusedOp& op) const;

  Graph graph;
  Shapes shapes;
  std::vector<FusedOp> ops;  ///< In the order in which they run.
  std::vector<Activation> tensors;
  std::vector<const Node*> other_nodes;  ///< Those before the decode that are part of no fused op, in order.
};

/// As integers, its output has the scale of its one input.
bool keeps_scale(const Node& node);

}  // namespace detquant
