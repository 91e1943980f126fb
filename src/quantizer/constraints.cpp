#include "quantizer/constraints.hpp"

#include <fnmatch.h>
#include <algorithm>
#include <ranges>
#include <set>

#include "core/fail.hpp"
#include "detector/queries.hpp"
#include "quant/plan.hpp"

namespace detquant {
namespace {

void fix_precision(QModel& model, OpId layer, LayerPrecision precision, std::string reason) {
  model.precisions[layer] = precision;
  model.layers[layer] = {.is_fixed = true, .reason = std::move(reason)};
}

/// The nodes that serve only to compute a box from a query: a product with four results, and what feeds nothing else.
std::set<const Node*> box_heads(const FusedGraph& source) {
  std::set<const Node*> nodes;
  for (const FusedOp& op : source.ops) {
    if (op.linear && op.linear->has_channels_last && op.linear->geometry.filters == 4) nodes.insert(op.node);
  }
  const Links links(source.graph);
  for (const Node& node : std::views::reverse(source.graph.nodes)) {
    const std::vector<const Node*>& readers = links.readers(node.output());
    const bool is_in_mlp = node.is_any({"MatMul", "Gemm", "Add", "Mul", "Relu", "Sigmoid", "Gelu", "Reshape"});
    if (is_in_mlp && !readers.empty() &&
        std::ranges::all_of(readers, [&](const Node* reader) { return nodes.contains(reader); }))
      nodes.insert(&node);
  }
  return nodes;
}

/// Why a layer stays in float whatever the search would say. Empty for most.
std::string_view reason_for_float(const QModel& model, const FusedOp& op, const NameSet& positions,
                                  const std::set<const Node*>& boxes) {
  const Shape input = model.source->tensors[op.inputs[0]].map_shape();
  if (model.rules.float_ops.contains(op.node->op)) return "the runtime has no integer kernel for it";
  if (positions.contains(op.node->output())) return "it gives the positions at which features are sampled";
  if (boxes.contains(op.node)) return "it computes boxes, which 8 bits would move by pixels";
  if (input[1] < model.rules.fewest_input_channels) return "it reads so few channels that float is as fast";
  if (op.linear->has_channels_last)
    return multiply_adds(*op.node, model.source->shapes) < model.rules.least_product
               ? "it is so small that float is as fast"
               : "";
  return input[2] * input[3] == 1 ? "it reads one pooled pixel, which takes no time" : "";
}

void keep_unsuited_layers_in_float(QModel& model) {
  const NameSet positions = sampling_positions(model.source->graph);
  const std::set<const Node*> boxes = box_heads(*model.source);
  for (const OpId layer : model.source->layers()) {
    const std::string reason(reason_for_float(model, model.source->ops[layer], positions, boxes));
    if (!reason.empty()) fix_precision(model, layer, LayerPrecision::float32, reason);
  }
}

void follow_plan(QModel& model, const Graph& before_passes, const std::filesystem::path& path) {
  const FusedGraph& source = *model.source;
  const Plan plan = read_plan(path);
  const std::vector<OpId> layers = source.layers();
  for (const LayerPlan& planned : plan.layers) {
    const auto layer = std::ranges::find(layers, planned.layer, [&](OpId id) { return source.layer_name(id); });
    if (layer == layers.end())
      fail("{}: {} has no layer whose output is '{}'", path.string(), source.graph.label, planned.layer);
    if (model.rules.full_integer && is_float(planned.precision))
      fail("{}: it keeps '{}' in float, which --full-integer rules out", path.string(), planned.layer);
    if (is_int16(planned.precision) && !model.rules.has_int16)
      fail("{}: it gives '{}' 16 bits, which this target lacks", path.string(), planned.layer);
    if (is_hard(planned.precision) && model.rules.costs.sigmoid == 0)
      fail("{}: it gives '{}' a hard-swish, which gains nothing on this target", path.string(), planned.layer);
    const bool stays_whole = planned.precision == LayerPrecision::weight_only && !model.rules.has_weight_only;
    fix_precision(model, *layer, stays_whole ? LayerPrecision::float32 : planned.precision, "the plan said so");
    model.layers[*layer].has_fixed_storage = true;
  }
  for (const auto& [name, range] : plan.ranges) {
    const std::optional<TensorId> tensor = source.find(name);
    // A rewrite has removed it since the plan was saved.
    if (!tensor && Links(before_passes).producer(name) && !source.shapes.contains(name)) continue;
    if (!tensor) fail("{}: {} has no tensor '{}' that could be quantized", path.string(), source.graph.label, name);
    model.fixed_ranges[*tensor] = range;
  }
}

/// A convolution that was split in parts still goes by its old names too.
bool matches(const std::string& pattern, const std::string& name) {
  const auto fits = [&](const std::string& text) {
    return pattern == text || fnmatch(pattern.c_str(), text.c_str(), FNM_NOESCAPE) == 0;
  };
  return fits(name) || fits(name.substr(0, name.rfind("_part")));
}

void keep_matches_in_float(QModel& model, const Graph& before_passes, const std::string& pattern) {
  const FusedGraph& source = *model.source;
  bool matched = false;
  for (const OpId layer : source.layers()) {
    const std::string& node = source.ops[layer].node->name;
    // One whose channels were reordered has a new output.
    const auto old = std::ranges::find(before_passes.nodes, node, &Node::name);
    const bool by_old_output = old != before_passes.nodes.end() && matches(pattern, old->output());
    if (!matches(pattern, source.layer_name(layer)) && !matches(pattern, node) && !by_old_output) continue;
    fix_precision(model, layer, LayerPrecision::float32, "--keep-float " + pattern);
    model.layers[layer].has_fixed_storage = model.layers[layer].is_named = true;
    matched = true;
  }
  if (matched) return;
  fail(
      "{}: --keep-float '{}' matches no layer. It must match a whole node or output name, such as '{}'; * stands "
      "for any text",
      source.graph.label, pattern, source.layer_name(source.layers().back()));
}

}  // namespace

QModel constrained(QModel model, const Graph& before_passes, const std::filesystem::path& plan,
                   const Names& keep_float) {
  if (model.rules.has_float_layers && !model.rules.full_integer) keep_unsuited_layers_in_float(model);
  if (!plan.empty()) follow_plan(model, before_passes, plan);
  for (const std::string& pattern : keep_float) keep_matches_in_float(model, before_passes, pattern);
  if (const std::optional<QType> type = model.rules.activations) {
    for (LayerPrecision& precision : model.precisions) precision = with_bits(precision, type->bits);
  }
  for (TensorId id = 0; id < model.source->tensors.size(); ++id) {
    const auto known = model.rules.inputs.find(model.source->tensors[id].input);
    if (known != model.rules.inputs.end()) model.fixed_ranges[id] = range_of(known->second, quint8);
  }
  return model;
}

}  // namespace detquant
