#include "chain/cuttable.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "core/fail.hpp"
#include "formats/onnx/onnx.hpp"
#include "graph/edit.hpp"

namespace detquant {
namespace {

/// Few enough for a message of one line.
constexpr std::size_t names_suggested = 3;

std::size_t edit_distance(const std::string& one, const std::string& other) {
  std::vector<std::size_t> row(other.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : one) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 0; at < other.size(); ++at) {
      const std::size_t changed = diagonal + (letter == other[at] ? 0 : 1);
      diagonal = std::exchange(row[at + 1], std::min({row[at] + 1, row[at + 1] + 1, changed}));
    }
  }
  return row.back();
}

/// Names that contain `name` come first, since people leave out prefixes and suffixes.
Names nearest_names(const Graph& graph, const std::string& name) {
  std::set<std::tuple<bool, std::size_t, std::string>> ranked;
  const auto rank = [&](const std::string& other) {
    if (!other.empty()) ranked.emplace(other.find(name) == std::string::npos, edit_distance(name, other), other);
  };
  for (const Value& input : graph.inputs) rank(input.name);
  for (const Node& node : graph.nodes) {
    rank(node.name);
    std::ranges::for_each(node.outputs, rank);
  }
  Names nearest;
  for (auto entry = ranked.begin(); entry != ranked.end() && nearest.size() < names_suggested; ++entry)
    nearest.push_back("'" + std::get<std::string>(*entry) + "'");
  return nearest;
}

bool sizes_its_output_by_values(const Node* node) {
  return node->is_any({"NonMaxSuppression", "NonZero", "Unique", "Compress", "If", "Loop"});
}

/// The DQ that undoes a Q, or the Q that undoes a DQ, in the same domain.
Node opposite(const Node& conversion, const std::string& input, const std::string& output) {
  Node node{conversion.op == "QuantizeLinear" ? "DequantizeLinear" : "QuantizeLinear", conversion.inputs, {output}};
  node.inputs[0] = input;
  node.domain = conversion.domain;
  if (conversion.attributes.contains("axis")) node.attributes["axis"] = conversion.attributes.at("axis");
  return node;
}

Node repeated(Node conversion, const std::string& input, const std::string& output) {
  conversion.inputs[0] = input;
  conversion.outputs = {output};
  conversion.name.clear();
  return conversion;
}

}  // namespace

Cuttable::Cuttable(Graph source, std::function<Shapes()> trace) : graph_(std::move(source)), trace_(std::move(trace)) {
  for (Value& value : inferred_values(graph_)) {
    for (Dimension& dimension : value.shape ? std::span(*value.shape) : std::span<Dimension>()) {
      if (dimension.symbol.starts_with("unk__")) dimension.symbol.clear();
    }
    inferred_[value.name] = value;
  }
  if (std::ranges::all_of(graph_.inputs, &Value::is_static)) fold_shapes();
  find_varying();
}

/// Otherwise a Resize that reads the size of an earlier map would need that whole map.
void Cuttable::fold_shapes() {
  Builder builder(graph_);
  for (const Node& node : graph_.nodes) {
    if (!node.is("Shape") || node.attributes.contains("start") || node.attributes.contains("end")) continue;
    if (const Value type = type_of(node.inputs[0]); type.is_static())
      builder.add({"Identity", {builder.integers(type.sizes())}, node.outputs, {}, node.name});
  }
  builder.finish();
}

void Cuttable::find_varying() {
  for (const Value& input : graph_.inputs) varying_.insert(input.name);
  for (const Node& node : graph_.nodes) {
    if (std::ranges::any_of(node.reads(), [&](const std::string& name) { return varies(name); }))
      varying_.insert(node.outputs.begin(), node.outputs.end());
  }
  varying_.erase("");
}

Names Cuttable::resolve(const Names& names) const {
  const Links links(graph_);
  Names tensors;
  for (const std::string& name : names) {
    const auto node = std::ranges::find(graph_.nodes, name, &Node::name);
    const bool is_tensor = varies(name) || links.producer(name) || graph_.constant(name);
    if (!is_tensor && node == graph_.nodes.end()) {
      fail("{}: it has no tensor or node '{}'. The nearest are {}", graph_.label, name,
           fmt::join(nearest_names(graph_, name), ", "));
    }
    for (const std::string& tensor : is_tensor ? Names{name} : node->outputs) {
      if (tensor.empty() || std::ranges::count(tensors, tensor) > 0) continue;
      if (!varies(tensor)) fail("{}: '{}' is a constant, so there is nothing to cut there", graph_.label, name);
      tensors.push_back(tensor);
    }
  }
  return tensors;
}

void Cuttable::round_on_both_sides(const Names& tensors) {
  for (const std::string& tensor : tensors) {
    const Links links(graph_);
    const Node* maker = links.producer(tensor);
    const Node* reader = links.sole_reader(tensor);
    const bool comes_rounded = maker && maker->op == "DequantizeLinear" && maker->has_input(2);
    const bool is_rounded_next = maker && reader && reader->op == "QuantizeLinear" && reader->has_input(2);
    if (comes_rounded == is_rounded_next) continue;
    Builder builder(graph_);
    const std::string quantized = builder.fresh(tensor + "_quantized");
    const std::string inside = builder.fresh(tensor + "_inside");
    builder.add(comes_rounded ? opposite(*maker, tensor, quantized) : repeated(*reader, inside, quantized));
    builder.add(comes_rounded ? repeated(*maker, quantized, inside) : opposite(*reader, quantized, tensor));
    for (Node& node : graph_.nodes) std::ranges::replace(comes_rounded ? node.inputs : node.outputs, tensor, inside);
    builder.finish();
  }
  find_varying();
}

Value Cuttable::type_of(const std::string& tensor) const {
  if (const Tensor* constant = graph_.constant(tensor)) return declare(tensor, constant->dtype(), constant->shape());
  Value value = inferred_.contains(tensor) ? inferred_.at(tensor) : Value{tensor};
  const bool is_typed = value.shape && value.dtype != DType::undefined;
  if (is_typed && value.is_static()) return value;
  const bool is_fixed = std::ranges::all_of(graph_.inputs, &Value::is_static) &&
                        std::ranges::none_of(Links(graph_).ancestors({tensor}), sizes_its_output_by_values);
  if (is_typed && !is_fixed) return value;
  if (!traced_) traced_ = trace_();
  const auto found = traced_->find(tensor);
  if (found == traced_->end() || found->second.dtype == DType::undefined) return value;
  const auto& [dtype, shape] = found->second;
  return declare(tensor, dtype, is_fixed ? shape : Shape(shape.size(), -1));
}

Graph Cuttable::part(const Names& inputs, const Names& outputs) const {
  const auto edge = [&](const std::string& tensor) {
    const auto own = std::ranges::find(graph_.outputs, tensor, &Value::name);
    const Value value = own != graph_.outputs.end() && own->shape ? *own : type_of(tensor);
    if (value.dtype == DType::undefined)
      fail("{}: it cannot be cut at '{}', whose type we cannot tell", graph_.label, tensor);
    return value;
  };
  std::vector<Value> entries;
  std::ranges::transform(inputs, std::back_inserter(entries), edge);
  Graph made = slice(graph_, entries, outputs);
  std::ranges::transform(outputs, made.outputs.begin(), edge);
  std::tie(made.metadata, made.header) = std::tie(graph_.metadata, graph_.header);
  return made;
}

}  // namespace detquant
