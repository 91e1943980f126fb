// Conv(58 filters) -> activation -> depthwise -> Conv   becomes the same with 64 channels, six of them idle
// since fast integer kernels take channels in whole blocks. The feature maps that must have one width form a run.

#include "core/disjoint_sets.hpp"
#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "graph/permute.hpp"
#include "passes/speed/speed.hpp"

namespace detquant {
namespace {

/// The blocks of ONNX Runtime's kernels for symmetric weights.
constexpr std::int64_t depthwise_multiple = 16;
constexpr std::int64_t dense_multiple = 8;
/// With more idle channels, the faster kernel saves less than they cost.
constexpr double most_growth = 1.4;
constexpr std::int64_t fewest_input_channels = 4;  // With fewer, a convolution is a stem.

/// A copy with zeros after the entries along one of the first two axes.
Tensor grown(const Tensor& tensor, std::size_t axis, std::int64_t size) {
  Shape shape = tensor.shape();
  const std::int64_t blocks = axis == 0 ? 1 : shape[0];
  shape[axis] = size;
  Tensor result(DType::float32, shape);
  const std::int64_t block = tensor.size() / blocks;
  for (std::int64_t index = 0; index < blocks; ++index) {
    std::copy_n(&tensor.values<float>()[index * block], block,
                &result.writable<float>()[index * (result.size() / blocks)]);
  }
  return result;
}

class Padder {
 public:
  Padder(Graph& graph, const Shapes& shapes) : graph_(graph), shapes_(shapes), links_(graph) {}

  void choose_widths() {
    DisjointSets sets;
    std::map<std::string, std::size_t> members;
    for (const auto& [name, type] : shapes_) members[name] = sets.add();
    for (const Node& node : graph_.nodes) {
      for (const std::string& input : carried_inputs(node)) sets.join(members.at(input), members.at(node.output()));
    }
    std::map<std::size_t, Names> runs;
    for (const auto& [name, member] : members) {
      if (shapes_.at(name).is_feature_map()) runs[sets.find(member)].push_back(name);
    }
    for (const auto& [id, run] : runs) {
      if (!std::ranges::all_of(run, [&](const std::string& tensor) { return may_grow(tensor); })) continue;
      const auto makes = [&](auto test) {
        return std::ranges::any_of(run,
                                   [&](const std::string& tensor) { return (this->*test)(*links_.producer(tensor)); });
      };
      // A stem runs in float, where more filters only cost, unless they let its pooling use the float blocks too.
      if (makes(&Padder::is_stem) && !makes(&Padder::is_max_pool)) continue;
      const std::int64_t multiple =
          makes(&Padder::is_depthwise) || makes(&Padder::is_stem) ? depthwise_multiple : dense_multiple;
      const std::int64_t channels = shapes_.at(run.front()).shape[1];
      const std::int64_t width = (channels + multiple - 1) / multiple * multiple;
      const bool read_by_conv = std::ranges::any_of(run, [&](const std::string& tensor) {
        return std::ranges::any_of(links_.readers(tensor), [&](const Node* reader) { return reader->is("Conv"); });
      });
      if (width == channels || width > most_growth * channels || !(read_by_conv || makes(&Padder::is_dense))) continue;
      for (const std::string& tensor : run) widths_[tensor] = width;
    }
  }

  void apply() {
    Builder builder(graph_);
    std::map<std::string, std::string> stripped;
    for (const Node& original : graph_.nodes) {
      Node node = original;
      if (is_dense(original) || is_depthwise(original)) grow_conv(builder, node);
      if (is_gather(original) && widths_.contains(node.output())) {
        Ints channels = graph_.constants.at(node.inputs[1]).integers();
        channels.resize(widths_.at(node.output()), channels.back());
        node.inputs[1] = builder.integers(channels);
      }
      for (std::string& input : node.inputs) {
        if (!widths_.contains(input) || takes_any_width(original)) continue;
        if (!stripped.contains(input))
          stripped[input] = builder.gather(input, 1, arange(0, shapes_.at(input).shape[1]));
        input = stripped[input];
      }
      builder.add(std::move(node));
    }
    builder.finish();
  }

 private:
  bool is_dense(const Node& node) const { return is_dense_conv(graph_, node); }
  bool is_stem(const Node& node) const {
    return is_dense(node) && conv_geometry(node, shapes_).group_channels < fewest_input_channels;
  }
  bool is_max_pool(const Node& node) const { return node.is("MaxPool"); }
  bool is_depthwise(const Node& node) const {
    return is_plain_conv(graph_, node) && conv_geometry(node, shapes_).depthwise();
  }
  bool is_gather(const Node& node) const {
    // Negative indices would count from the new end.
    const std::optional<Ints> channels =
        node.is("Gather") ? picked_channels(graph_, shapes_, node, node.output()) : std::nullopt;
    return channels && *channels == graph_.constants.at(node.inputs[1]).integers();
  }
  bool takes_any_width(const Node& node) const {
    return is_dense(node) || is_gather(node) || !carried_inputs(node).empty();
  }

  /// The inputs whose channels a node works on one by one.
  Names carried_inputs(const Node& node) const {
    if (node.outputs.size() != 1 || !shapes_.at(node.output()).is_feature_map()) return {};
    if (is_depthwise(node) || node.is_any({"Relu", "LeakyRelu", "Sigmoid", "HardSigmoid", "Clip", "MaxPool",
                                           "AveragePool", "GlobalAveragePool"})) {
      return {node.inputs[0]};
    }
    const auto as_wide = [&](const std::string& input) {
      return !graph_.constant(input) && shapes_.at(input).is_feature_map() &&
             shapes_.at(input).shape[1] == shapes_.at(node.output()).shape[1];
    };
    return node.is_any({"Add", "Mul"}) && std::ranges::all_of(node.inputs, as_wide) ? node.inputs : Names{};
  }

  bool may_grow(const std::string& tensor) const {
    const Node* producer = links_.producer(tensor);
    if (!producer || links_.is_output(tensor) || !takes_any_width(*producer)) return false;
    // Stripping the idle channels costs a copy, unless the tensor leaves the layout of the convolutions there anyway.
    return std::ranges::all_of(links_.readers(tensor), [&](const Node* reader) {
      const auto& next = links_.readers(reader->output());
      const bool shuffled =
          reader->is("Concat") && std::ranges::all_of(next, [&](const Node* node) { return is_gather(*node); });
      return takes_any_width(*reader) || reader->is_any({"Reshape", "Transpose"}) || (shuffled && !next.empty());
    });
  }

  void grow_conv(Builder& builder, Node& conv) const {
    const bool depthwise = is_depthwise(conv);
    if (!widths_.contains(conv.inputs[0]) && !widths_.contains(conv.output())) return;
    Tensor weights = graph_.constants.at(conv.inputs[1]);
    std::vector<float> bias = conv_bias(graph_, conv);
    if (!depthwise && widths_.contains(conv.inputs[0])) weights = grown(weights, 1, widths_.at(conv.inputs[0]));
    if (widths_.contains(conv.output())) weights = grown(weights, 0, widths_.at(conv.output()));
    bias.resize(weights.shape()[0]);
    if (depthwise) conv.attributes["group"] = weights.shape()[0];
    conv.inputs = {conv.inputs[0], builder.constant(weights, conv.inputs[1]),
                   builder.constant(Tensor::list(bias), conv.name + "_bias")};
  }

  Graph& graph_;
  const Shapes& shapes_;
  Links links_;
  std::map<std::string, std::int64_t> widths_;
};

}  // namespace

void pad_channels(Graph& graph, const Shapes& shapes) {
  Padder padder(graph, shapes);
  padder.choose_widths();
  padder.apply();
}

}  // namespace detquant
