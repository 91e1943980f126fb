// Conv -> Concat -> Gather(channels) -> Split -> Conv   becomes   Conv -> Slices -> Concat -> Conv
// A convolution can write and read its channels in any order, if its weights are reordered to match. So each channel
// is traced to its readers, channels with the same readers are made adjacent, and only contiguous slices move.

#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "graph/permute.hpp"
#include "passes/speed/speed.hpp"

namespace detquant {
namespace {

/// A channel of a tensor that no Gather, Slice, Split or Concat made.
using ChannelSource = std::pair<std::string, std::int64_t>;
using ChannelSources = std::vector<ChannelSource>;

/// A feature map's channels in another order.
struct Reordered {
  std::string tensor;
  Ints channels;  ///< At each place, the channel of the feature map.
};

Tensor taken_along(const Tensor& tensor, std::size_t axis, const Ints& indices) {
  const Shape& shape = tensor.shape();
  const std::int64_t run = element_count({shape.begin() + static_cast<std::ptrdiff_t>(axis) + 1, shape.end()});
  const std::span<const float> values = tensor.values<float>();
  std::vector<float> taken;
  for (std::int64_t outer = 0; outer < tensor.size(); outer += run * shape[axis]) {
    for (const std::int64_t index : indices)
      std::ranges::copy(values.subspan(outer + index * run, run), std::back_inserter(taken));
  }
  return {shape, taken};
}

class ShuffleDissolver {
 public:
  ShuffleDissolver(Graph& graph, const Shapes& shapes)
      : graph_(graph), shapes_(shapes), links_(graph), builder_(graph) {}

  void dissolve() {
    for (const Node& node : graph_.nodes) follow(node);
    NameSet touched;
    for (const std::string& tensor : shuffled_) {
      for (const ChannelSource& origin : sources_of(tensor)) touched.insert(origin.first);
    }
    // What is split off before the shuffle must follow its source's new order too.
    for (const auto& [tensor, origins] : moved_) {
      if (std::ranges::any_of(origins, [&](const ChannelSource& origin) { return touched.contains(origin.first); }))
        shuffled_.insert(tensor);
    }
    std::vector<const Node*> readers;
    for (const Node& node : graph_.nodes) {
      if (is_dense_conv(graph_, node) && shuffled_.contains(node.inputs[0])) readers.push_back(&node);
    }
    for (const Node* reader : readers) note_destinations(reader->inputs[0]);
    for (const Node* reader : readers) builder_.add(reading_reordered(*reader));
    for (const Node& node : restorations_) builder_.add(node);
    builder_.finish();
  }

 private:
  /// It treats each channel apart.
  bool is_channelwise(const Node& node) const {
    if (is_plain_conv(graph_, node)) return conv_geometry(node, shapes_).depthwise();
    return node.is_any({"Relu", "LeakyRelu", "Clip", "MaxPool", "AveragePool", "Resize"}) || swish_gate(links_, node);
  }

  const std::string& feature_input(const Node& node) const {
    const Node* gate = swish_gate(links_, node);
    return (gate ? *gate : node).inputs[0];
  }

  ChannelSources sources_of(const std::string& tensor) const {
    if (moved_.contains(tensor)) return moved_.at(tensor);
    ChannelSources own;
    for (std::int64_t channel = 0; channel < shapes_.at(tensor).shape[1]; ++channel) own.emplace_back(tensor, channel);
    return own;
  }

  void follow(const Node& node) {
    for (const std::string& output : node.outputs) {
      if (output.empty() || !shapes_.at(output).is_feature_map()) continue;
      if (const std::optional<Ints> picked = picked_channels(graph_, shapes_, node, output)) {
        const ChannelSources all = sources_of(node.inputs[0]);
        for (const std::int64_t channel : *picked) moved_[output].push_back(all[channel]);
      } else if (node.is("Concat") && node.axis(0, 4) == 1) {
        for (const std::string& input : node.inputs)
          std::ranges::copy(sources_of(input), std::back_inserter(moved_[output]));
      } else if (!is_channelwise(node)) {
        continue;
      }
      if (node.is("Gather") ||
          std::ranges::any_of(node.inputs, [&](const auto& input) { return shuffled_.contains(input); }))
        shuffled_.insert(output);
    }
  }

  /// Marks each source channel that reaches this tensor with one new destination number.
  void note_destinations(const std::string& tensor) {
    const int destination = destination_count_++;
    NameSet passed;
    for (const ChannelSource& source : sources_of(tensor)) {
      destinations_[source].push_back(destination);
      if (shuffled_.contains(source.first) && passed.insert(source.first).second)
        note_destinations(feature_input(*links_.producer(source.first)));
    }
  }

  void reorder_constant(Node& node, std::size_t index, std::size_t axis, const Ints& channels) {
    if (!node.has_input(index)) return;
    node.inputs[index] =
        builder_.constant(taken_along(graph_.constants.at(node.inputs[index]), axis, channels), node.inputs[index]);
  }

  Node reading_reordered(Node conv) {
    if (!shuffled_.contains(conv.inputs[0])) return conv;
    const Reordered input = assemble(conv.inputs[0]);
    conv.inputs[0] = input.tensor;
    reorder_constant(conv, 1, 1, input.channels);
    return conv;
  }

  /// A convolution or a channelwise node again, for these channels.
  std::string repeat(Node node, const Ints& channels) {
    if (node.is("Conv")) {
      for (const std::size_t index : {1, 2}) reorder_constant(node, index, 0, channels);
    }
    node.outputs = {builder_.fresh(node.output())};
    builder_.add(node);
    return node.output();
  }

  std::string repeat_on(const Node& node, const Reordered& input) {
    Node copy = node;
    const Node* gate = swish_gate(links_, node);
    if (gate) copy.inputs[1] = repeat_on(*gate, input);
    copy.inputs[0] = input.tensor;
    return repeat(copy, input.channels);
  }

  /// Absent unless a dense convolution makes it, through channelwise nodes, for this use alone.
  std::optional<std::string> make_in_order(const std::string& tensor, const Ints& channels) {
    const Node* node = links_.producer(tensor);
    if (node && is_dense_conv(graph_, *node)) return repeat(reading_reordered(*node), channels);
    if (!node || !is_channelwise(*node)) return std::nullopt;
    const std::string& input = feature_input(*node);
    if (links_.is_output(input) || links_.readers(input).size() > (swish_gate(links_, *node) ? 2 : 1))
      return std::nullopt;
    const std::optional<std::string> made = make_in_order(input, channels);
    return made ? std::optional(repeat_on(*node, {*made, channels})) : std::nullopt;
  }

  /// Whatever still needs the old order gathers it, so that nothing is computed twice.
  const Reordered& replace(const std::string& tensor, const Reordered& made) {
    restorations_.push_back(
        {"Gather", {made.tensor, builder_.integers(places_of(made.channels))}, {tensor}, {{"axis", 1}}});
    return sources_[tensor] = made;
  }

  /// A tensor that no move made, in the order that suits its readers.
  const Reordered& source(const std::string& tensor) {
    if (sources_.contains(tensor)) return sources_.at(tensor);
    if (shuffled_.contains(tensor)) {
      const Node& node = *links_.producer(tensor);
      const Reordered input = assemble(feature_input(node));
      return replace(tensor, {repeat_on(node, input), input.channels});
    }
    const Ints own = arange(0, shapes_.at(tensor).shape[1]);
    Ints sorted = own;
    std::ranges::stable_sort(sorted, {},
                             [&](std::int64_t channel) -> const auto& { return destinations_[{tensor, channel}]; });
    const bool only_moves = std::ranges::all_of(links_.readers(tensor),
                                                [&](const Node* reader) { return moved_.contains(reader->output()); });
    const std::optional<std::string> made = sorted != own && only_moves ? make_in_order(tensor, sorted) : std::nullopt;
    return made ? replace(tensor, {*made, sorted}) : sources_[tensor] = {tensor, own};
  }

  const Reordered& assemble(const std::string& tensor) {
    if (assembled_.contains(tensor)) return assembled_.at(tensor);
    std::map<std::string, std::multimap<std::int64_t, std::int64_t>> places;  // Of each channel in its source.
    std::int64_t channel = 0;
    for (const auto& [name, origin] : sources_of(tensor)) {
      const Reordered& from = source(name);
      places[from.tensor].emplace(std::ranges::find(from.channels, origin) - from.channels.begin(), channel++);
      widths_[from.tensor] = std::ssize(from.channels);
    }
    Reordered whole;
    Names parts;
    for (const auto& [name, wanted] : places) {
      Ints taken;
      for (const auto& [place, target] : wanted) {
        taken.push_back(place);
        whole.channels.push_back(target);
      }
      parts.push_back(part_of(name, taken));
    }
    whole.tensor = parts.size() == 1 ? parts.front() : builder_.concat(parts, 1);
    return assembled_[tensor] = whole;
  }

  std::string part_of(const std::string& tensor, const Ints& places) {
    if (places != arange(places.front(), places.back() + 1)) return builder_.gather(tensor, 1, places);
    return std::ssize(places) == widths_.at(tensor) ? tensor
                                                    : builder_.slice(tensor, 1, places.front(), places.back() + 1);
  }

  Graph& graph_;
  const Shapes& shapes_;
  Links links_;
  Builder builder_;
  std::map<std::string, ChannelSources> moved_;
  NameSet shuffled_;  ///< A Gather lies behind them, with only moves and channelwise nodes between.
  std::map<ChannelSource, std::vector<int>> destinations_;
  int destination_count_ = 0;
  std::map<std::string, Reordered> sources_;
  std::map<std::string, Reordered> assembled_;
  std::map<std::string, std::int64_t> widths_;
  std::vector<Node> restorations_;
};

}  // namespace

void dissolve_shuffles(Graph& graph, const Shapes& shapes) { ShuffleDissolver(graph, shapes).dissolve(); }

}  // namespace detquant
