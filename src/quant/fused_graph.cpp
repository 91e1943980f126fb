#include "quant/fused_graph.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "detector/anatomy.hpp"
#include "formats/onnx/onnx.hpp"
#include "passes/normalise/normalise.hpp"
#include "passes/storage/storage.hpp"

namespace detquant {
namespace {

using Kind = FusedOp::Kind;

/// The tensors whose size depends on the picture, such as a two-stage detector's proposals.
NameSet with_varying_rows(const Graph& graph) {
  NameSet tensors;
  for (const Node& node : graph.nodes) {
    if (node.is_any({"NonZero", "NonMaxSuppression", "Compress", "Unique"}) ||
        std::ranges::any_of(node.reads(), [&](const std::string& input) { return tensors.contains(input); }))
      tensors.insert(node.outputs.begin(), node.outputs.end());
  }
  return tensors;
}

class OpFuser {
 public:
  explicit OpFuser(FusedGraph& fused)
      : fused_(fused),
        graph_(fused.graph),
        links_(graph_),
        anatomy_(find_anatomy(graph_)),
        uncounted_(with_varying_rows(graph_)) {}

  void fuse() {
    for (const Node& node : graph_.nodes) {
      if (is_free(node)) add_op(node);
    }
    for (const Node& node : graph_.nodes) {
      if (is_free(node)) fused_.other_nodes.push_back(&node);
    }
    const auto is_foreign = [&](const Node* reader) { return !covered_.contains(reader) && !reader->is("Shape"); };
    const bool has_rows = std::ranges::any_of(fused_.tensors, &Activation::has_channels_last);
    const Shapes fixed_shapes = has_rows ? infer_static_shapes(graph_) : Shapes{};
    for (Activation& tensor : fused_.tensors) {
      const std::string& name = tensor.name;
      tensor.has_fixed_shape = fixed_shapes.contains(name);
      tensor.is_read_elsewhere = links_.is_output(name) || std::ranges::any_of(links_.readers(name), is_foreign);
      tensor.follows_transpose = !tensor.has_channels_last && follows_transpose(name);
      tensor.origin = origin_of(name);
      tensor.input = input_behind(name);
      tensor.feeds_decode = std::ranges::count(anatomy_.head_inputs, name) > 0;
    }
  }

 private:
  bool is_free(const Node& node) const { return anatomy_.in_body[links_.index(node)] && !covered_.contains(&node); }
  const Shape& shape(const std::string& tensor) const { return fused_.shapes.at(tensor).shape; }

  /// Whether an op with this layout can read or make the tensor.
  bool suits(const std::string& tensor, bool has_channels_last) const {
    if (tensor.empty() || graph_.constant(tensor) || uncounted_.contains(tensor)) return false;
    if (ids_.contains(tensor)) return fused_.tensors[ids_.at(tensor)].has_channels_last == has_channels_last;
    return has_channels_last || fused_.shapes.at(tensor).is_feature_map();
  }

  /// Four dimensions do not make it a feature map: Swin and ConvNeXt multiply those with their channels last.
  bool is_read_as_rows(const std::string& tensor) const {
    return std::ranges::any_of(links_.readers(tensor), [&](const Node* reader) {
      return reader->is("MatMul") && is_learned(graph_, links_, *reader);
    });
  }

  bool follows_transpose(const std::string& tensor) const {
    const Node* node = links_.producer(tensor);
    while (node && !node->is_any({"Transpose", "Conv", "Reshape"}) && node->has_input(0))
      node = links_.producer(node->inputs[0]);
    return node && node->is("Transpose");
  }

  std::optional<TensorId> origin_of(const std::string& tensor) const {
    const Node* node = links_.producer(tensor);
    if (!node || covered_.contains(node) || !keeps_scale(*node)) return std::nullopt;
    return ids_.contains(node->inputs[0]) ? ids_.at(node->inputs[0]) : origin_of(node->inputs[0]);
  }

  std::string input_behind(const std::string& tensor) const {
    const Node* node = links_.producer(tensor);
    if (!node) return graph_.constant(tensor) ? "" : tensor;
    return rearranges(*node) || restates(*node) ? input_behind(node->inputs[0]) : "";
  }

  /// The kind of a node without weights, and those of its inputs that carry data.
  std::optional<std::pair<Kind, Names>> classify(const Node& node) const {
    const Names first{node.inputs[0]};
    if (const Node* gate = swish_gate(links_, node)) return {{Kind::swish, gate->inputs}};
    if (node.is_any({"Relu", "LeakyRelu"})) return {{Kind::leaky_relu, first}};
    if (node.is("GlobalAveragePool")) return {{Kind::global_pool, first}};
    if (node.is("Concat") && node.axis(0, 4) == 1) return {{Kind::move_channels, node.inputs}};
    if (picked_channels(graph_, fused_.shapes, node, node.output())) return {{Kind::move_channels, first}};
    const auto as_output = [&](const std::string& input) { return shape(input) == shape(node.output()); };
    if (node.is("Add") && std::ranges::all_of(node.inputs, as_output)) return {{Kind::add, node.inputs}};
    if (node.is("Mul")) {
      const Node* maker = links_.producer(node.inputs[0]);
      const bool gate_first = !as_output(node.inputs[0]) || (maker && maker->is_any({"Sigmoid", "HardSigmoid"}));
      const Names inputs = gate_first ? Names{node.inputs[1], node.inputs[0]} : node.inputs;
      if (as_output(inputs[0])) return {{Kind::multiply, inputs}};
    }
    const bool crops = node.text("coordinate_transformation_mode", "") == "tf_crop_and_resize";
    const bool nearest = node.is("Resize") && node.text("mode", "nearest") == "nearest" && !crops;
    const auto keeps_channels = [&] {
      return shape(first[0]).size() == 4 && shape(first[0])[1] == shape(node.output())[1];
    };
    const bool moves = nearest || node.is("MaxPool") || is_joint(node) || zero_border(graph_, &node);
    if (moves && keeps_channels()) return {{Kind::move_pixels, first}};
    const bool interpolates = node.is("Resize") && node.text("mode", "") == "linear" && !crops;
    if ((interpolates || node.is("AveragePool")) && keeps_channels()) return {{Kind::average, first}};
    return std::nullopt;
  }

  const Node* clip_after(const Node& node) const {
    const Node* reader = links_.sole_reader(node.output());
    if (!reader || !anatomy_.in_body[links_.index(*reader)]) return nullptr;
    const bool has_bounds = reader->is("Clip") && graph_.scalar_input(*reader, 1) &&
                            (!reader->has_input(2) || graph_.scalar_input(*reader, 2) > 0.F);
    return has_bounds || reader->is("Relu") ? reader : nullptr;
  }

  void find_layer(FusedOp& op) const {
    const Node& node = *op.node;
    if (node.is("MatMul") && (!is_learned(graph_, links_, node) || shape(node.inputs[0]).size() < 2)) return;
    op.linear = linear_view(graph_, fused_.shapes, node);
    const Node* sum = op.linear && !op.linear->takes_bias ? links_.sole_reader(node.output()) : nullptr;
    if (!sum || !sum->is("Add") || !is_free(*sum) || shape(sum->output()) != shape(node.output())) return;
    const Tensor* bias = graph_.constant_input(*sum, sum->inputs[0] == node.output() ? 1 : 0);
    if (!bias || bias->shape().empty() || bias->shape().back() != op.linear->geometry.filters ||
        bias->size() != op.linear->geometry.filters)
      return;
    op.bias = sum;
    op.linear->bias = bias->floats();
  }

  TensorId add_tensor(const std::string& name, bool has_channels_last) {
    const auto [entry, is_new] = ids_.emplace(name, fused_.tensors.size());
    if (is_new) fused_.tensors.push_back({name, shape(name), has_channels_last});
    return entry->second;
  }

  std::vector<ChannelOf> sources_of(const FusedOp& op, const std::string& output) const {
    std::vector<ChannelOf> sources;
    if (const auto picked = picked_channels(graph_, fused_.shapes, *op.node, output)) {
      for (const std::int64_t channel : *picked) sources.push_back({op.inputs[0], static_cast<std::size_t>(channel)});
      return sources;
    }
    for (const TensorId input : op.inputs) {
      for (std::size_t channel = 0; channel < fused_.tensors[input].channels(); ++channel)
        sources.push_back({input, channel});
    }
    return sources;
  }

  void add_op(const Node& node) {
    FusedOp op{.node = &node, .gate = swish_gate(links_, node)};
    if (is_linear_layer(node)) find_layer(op);
    const bool has_channels_last = op.linear && op.linear->has_channels_last;
    const auto suit = [&](const Names& tensors) {
      return std::ranges::all_of(tensors, [&](const std::string& name) { return suits(name, has_channels_last); });
    };
    if (node.inputs.empty() || !suit(node.outputs)) return;
    if (!op.linear && std::ranges::any_of(node.outputs, [&](const auto& name) { return is_read_as_rows(name); }))
      return;
    const auto found = op.linear ? std::pair(Kind::linear, Names{node.inputs[0]}) : classify(node);
    if (!found || !suit(found->second)) return;

    op.kind = found->first;
    if (op.linear || op.kind == Kind::add) op.clip = clip_after(op.unclipped());
    covered_.insert({op.node, op.gate, op.bias, op.clip});
    for (const std::string& input : found->second) {
      op.inputs.push_back(add_tensor(input, has_channels_last));
      fused_.tensors[op.inputs.back()].readers.push_back(fused_.ops.size());
    }
    for (const std::string& output : op.last().outputs) {
      op.outputs.push_back(add_tensor(output, has_channels_last));
      fused_.tensors[op.outputs.back()].producer = fused_.ops.size();
      if (op.moves_data()) op.sources.push_back(sources_of(op, output));
    }
    fused_.ops.push_back(std::move(op));
  }

  FusedGraph& fused_;
  const Graph& graph_;
  Links links_;
  Anatomy anatomy_;
  NameSet uncounted_;
  std::set<const Node*> covered_;
  std::map<std::string, TensorId> ids_;
};

}  // namespace

FusedGraph::FusedGraph(Graph float_graph, Shapes its_shapes)
    : graph(std::move(float_graph)), shapes(std::move(its_shapes)) {
  OpFuser(*this).fuse();
}

std::vector<OpId> FusedGraph::layers() const {
  std::vector<OpId> ids;
  for (OpId id = 0; id < ops.size(); ++id) {
    if (ops[id].linear) ids.push_back(id);
  }
  return ids;
}

std::optional<TensorId> FusedGraph::find(const std::string& tensor) const {
  const auto found = std::ranges::find(tensors, tensor, &Activation::name);
  return found == tensors.end() ? std::nullopt : std::optional<TensorId>(found - tensors.begin());
}

const FusedOp* FusedGraph::function_after(TensorId tensor) const {
  const std::vector<OpId>& readers = tensors[tensor].readers;
  const bool has_one_reader = readers.size() == 1 && !tensors[tensor].is_read_elsewhere;
  return has_one_reader && ops[readers.front()].is_activation_function() ? &ops[readers.front()] : nullptr;
}

std::ranges::minmax_result<float> FusedGraph::clip_bounds(const FusedOp& op) const {
  if (!op.clip) return {-INFINITY, INFINITY};
  return {graph.scalar_input(*op.clip, 1).value_or(0), graph.scalar_input(*op.clip, 2).value_or(INFINITY)};
}

bool keeps_scale(const Node& node) {
  return (picks_values(node) && !node.is("Concat")) ||
         node.is_any({"Identity", "AveragePool", "Resize", "Pad", "ReduceMax"});
}

}  // namespace detquant
