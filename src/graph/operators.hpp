#pragma once

#include <array>
#include <cstdint>

#include "core/qparams.hpp"
#include "graph/graph.hpp"
#include "graph/links.hpp"
#include "graph/shapes.hpp"

namespace detquant {

/// It only rearranges, repeats or drops the elements of its first input.
bool rearranges(const Node& node);

/// The same, and all its other inputs are constant.
bool rearranges_statically(const Graph& graph, const Node& node);

/// It keeps each element's value and place, and at most changes how it is stored.
bool restates(const Node& node);

/// The Identity nodes that stand between the parts of a chain have this prefix, by which passes know to keep them.
constexpr std::string_view joint_mark = "detquant.joint.";
inline bool is_joint(const Node& node) { return node.is("Identity") && node.name.starts_with(joint_mark); }

/// A gate that stands for a Sigmoid on purpose has a name that starts with this, so `compare` takes it for no mistake.
constexpr std::string_view fitted_gate_mark = "detquant.hard_gate";

/// It quantizes or dequantizes, in ONNX's domain or in ONNX Runtime's.
bool is_qdq(const Node& node);

bool casts_to_fp16(const Node& node);

bool has_fp16(const Graph& graph);

inline bool is_linear_layer(const Node& node) { return node.is_any({"Conv", "ConvTranspose", "Gemm", "MatMul"}); }

/// It is a convolution or a matrix product on 8-bit integers.
bool multiplies_integers(const Node& node);

/// The scale and zero point of a QuantizeLinear or DequantizeLinear, if they are constant and per tensor.
std::optional<QParams> qparams_of(const Graph& graph, const Node& node);

/// The same for an 8-bit input or output of the graph, from the node that reads or makes it.
std::optional<QParams> edge_qparams(const Graph& graph, const Links& links, const Value& edge);

/// The graph moves this input's last axis to the channels' place before it does anything else with it.
bool arrives_channels_last(const Links& links, const std::string& input);

/// For a Gather, Slice or Split along the channels of a feature map: the input's channel behind each of `output`'s.
std::optional<Ints> picked_channels(const Graph& graph, const Shapes& shapes, const Node& node,
                                    const std::string& output);

/// The Sigmoid or HardSigmoid, if the node is the Mul of x * gate(x) and nothing else reads that gate.
const Node* swish_gate(const Links& links, const Node& node);

/// 0 for anything but convolutions and matrix products.
std::int64_t multiply_adds(const Node& node, const Shapes& shapes);
/// Of all its nodes, and at least 1, so that shares of it are defined.
double multiply_adds(const Graph& graph, const Shapes& shapes);

/// The padding that a convolution's or a pooling's windows really read, before and after: axis 0 is rows, 1 columns.
std::pair<std::int64_t, std::int64_t> overhang(const Node& window, std::size_t axis, std::int64_t kernel,
                                               const Shape& input, const Shape& output);

/// Where a two-dimensional convolution reads. Each pair is rows, then columns.
struct ConvGeometry {
  using Pair = std::array<std::int64_t, 2>;
  std::int64_t groups = 1;
  std::int64_t filters = 0;
  std::int64_t group_channels = 0;  ///< The input channels that one filter reads.
  Pair kernel{}, stride{}, dilation{}, pad_before{};

  std::int64_t taps() const { return kernel[0] * kernel[1]; }
  std::int64_t filter_size() const { return group_channels * taps(); }
  std::int64_t group_filters() const { return filters / groups; }
  bool depthwise() const { return groups > 1 && group_channels == 1 && filters == groups; }
};

ConvGeometry conv_geometry(const Node& conv, const Shapes& shapes);

/// x86 without VNNI adds two products of a byte and a weight in 16 bits that saturate. 255 * 128 just fits.
constexpr int safe_pair_sum = 128;

/// The largest absolute sum of two adjacent weights, in ONNX Runtime's order: rows, columns, channels.
std::int64_t largest_pair_sum(const Ints& weights, std::int64_t filters, std::int64_t channels);

/// It is a two-dimensional convolution whose weights, and bias if any, are float constants.
bool is_plain_conv(const Graph& graph, const Node& node);

/// The same, with one group.
inline bool is_dense_conv(const Graph& graph, const Node& node) {
  return is_plain_conv(graph, node) && node.integer("group", 1) == 1;
}

/// A plain convolution's bias; zeros if it has none.
std::vector<float> conv_bias(const Graph& graph, const Node& conv);

}  // namespace detquant
