#include "adapt/rebuild.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "graph/permute.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// A slice of rows that starts within so many of an edge keeps its distance from that edge.
constexpr std::int64_t widest_margin = 4;

Shape new_shape(const Axes& axes) {
  Shape shape;
  for (const Axis& axis : axes) shape.push_back(axis.after);
  return shape;
}

class Rebuilder {
 public:
  Rebuilder(const Graph& source, const AxisChanges& changes)
      : source_(source),
        changes_(changes),
        old_(trace_values(source, changes.old_inputs)),
        values_(old_),
        result_{source},
        build_(result_.graph) {
    for (const auto& [name, value] : changes.new_inputs) {
      values_[name] = value;
      axes_[name] = inferred_axes(name, {});
    }
  }

  Rebuilt run() && {
    for (const Node& node : source_.nodes) {
      const bool is_touched = std::ranges::any_of(
          node.reads(), [&](const std::string& name) { return changes(name) || places_in_.contains(name); });
      if (is_touched || changes_.narrowed.contains(node.output())) {
        rebuild_node(node);
      } else if (std::ranges::any_of(node.reads(), [&](const std::string& name) { return axes_.contains(name); })) {
        // Its shapes stay, but the places that TopK gives do not, and a later Gather must get the new ones.
        evaluate(node);
        for (const std::string& output : node.outputs) {
          if (old_.contains(output)) axes_.emplace(output, axes_of(output));
        }
      }
    }
    for (std::vector<Value>* values : {&result_.graph.inputs, &result_.graph.outputs}) {
      for (Value& value : *values) {
        if (changes(value.name))
          value = declare(value.name, values_.at(value.name).dtype(), values_.at(value.name).shape());
      }
    }
    build_.finish();
    return std::move(result_);
  }

 private:
  [[noreturn]] void refuse(const Node& node, std::string_view cause) const {
    fail("{}: it cannot {}: node '{}' ({}) {}", source_.label, changes_.purpose, node.name, node.op, cause);
  }

  bool changes(const std::string& tensor) const {
    return axes_.contains(tensor) && std::ranges::any_of(axes_.at(tensor), &Axis::changes);
  }

  Axes axes_of(const std::string& tensor) const {
    if (axes_.contains(tensor)) return axes_.at(tensor);
    Axes axes;
    for (const std::int64_t size : old_.at(tensor).shape()) axes.push_back(Axis::fixed(size));
    return axes;
  }

  /// Most operators only move axes or keep them, so each is that of an input with the same two sizes, if there is one.
  Axes inferred_axes(const std::string& tensor, const Names& inputs) const {
    Axes known;
    for (const std::string& input : inputs) {
      if (changes(input)) std::ranges::copy_if(axes_.at(input), std::back_inserter(known), &Axis::changes);
    }
    Axes axes;
    for (const std::int64_t after : values_.at(tensor).shape()) {
      const std::int64_t before = old_.at(tensor).shape().at(axes.size());
      const auto same =
          std::ranges::find_if(known, [&](const Axis& axis) { return axis.before == before && axis.after == after; });
      axes.push_back(same != known.end() ? *same : Axis{Axis::Kind::plain, before, after});
    }
    return axes;
  }

  Ints integers(const Node& node, std::size_t index) const {
    const Tensor* constant = source_.constant_input(node, index);
    if (!constant) refuse(node, "takes its bounds from another tensor");
    return constant->integers();
  }

  void rebuild_node(Node node) {
    if (node.is_any({"Reshape", "Flatten"})) rewrite_reshape(node);
    if (node.is("Slice")) rewrite_slice(node);
    if (node.is("Split")) rewrite_split(node);
    if (node.is("Resize") && node.has_input(3)) rewrite_sizes(node);
    if (node.is("Expand")) rewrite_expand(node);
    if (node.is_any({"AveragePool", "MaxPool"})) rewrite_pool(node);
    if (node.is("GatherElements")) narrow_indices(node);
    if (node.is_any({"Gather", "GatherND", "ScatterND", "ScatterElements"})) check_indices(node);
    if (node.is_any({"Add", "Sub", "Mul", "Div", "Pow", "Min", "Max", "Where", "Concat"})) rewrite_constants(node);
    if (node.is("Concat")) join_axes(node);
    follow_places(node);
    if (changes_.narrowed.contains(node.output())) narrow(node);
    add(node);
    for (const std::string& output : node.outputs) {
      if (old_.contains(output) && !axes_.contains(output)) axes_[output] = inferred_axes(output, node.inputs);
    }
  }

  void add(const Node& node) {
    evaluate(node);
    build_.add(node);
  }

  void evaluate(const Node& node) {
    try {
      for (auto& [name, value] : run_node(result_.graph, node, values_)) values_[name] = std::move(value);
    } catch (const Error&) {
      refuse(node,
             node.is_any({"Concat", "Add"})
                 ? "joins maps that then differ in size. Make each side a multiple of its largest stride, often 32"
                 : "depends on the size that it has");
    }
  }

  void rewrite_reshape(Node& node) {
    const std::optional<Axes> axes = regrouped(axes_of(node.inputs[0]), old_.at(node.output()).shape());
    if (!axes) refuse(node, "gives a shape that we cannot follow");
    axes_[node.output()] = *axes;
    if (node.is("Reshape")) node.inputs[1] = build_.integers(new_shape(*axes));
  }

  std::pair<Axis, std::int64_t> part(const Node& node, const Axis& axis, std::int64_t begin, std::int64_t end) const {
    const auto found = part_of(axis, begin, end);
    if (!found) refuse(node, "cuts through an axis that changes");
    return *found;
  }

  void rewrite_slice(Node& node) {
    Ints begins = integers(node, 1);
    Ints ends = integers(node, 2);
    const Ints indices = node.has_input(3) ? integers(node, 3) : arange(0, std::ssize(begins));
    const Ints steps = node.has_input(4) ? integers(node, 4) : Ints(begins.size(), 1);
    Axes axes = axes_of(node.inputs[0]);
    for (std::size_t at = 0; at < begins.size(); ++at) {
      const std::size_t index = indices[at] < 0 ? indices[at] + std::ssize(axes) : indices[at];
      Axis& axis = axes[index];
      const auto counted = [&](std::int64_t bound) {
        return std::clamp<std::int64_t>(bound < 0 ? bound + axis.before : bound, 0, axis.before);
      };
      const std::int64_t begin = counted(begins[at]);
      const std::int64_t end = counted(ends[at]);
      const std::int64_t taken = old_.at(node.output()).shape()[index];
      if (!axis.changes()) {
        axis = Axis::fixed(taken);
      } else if (axis.kind == Axis::Kind::plain && steps[at] > 0 && begin < widest_margin &&
                 axis.before - end < widest_margin) {
        std::tie(begins[at], ends[at]) = std::pair(begin, end + axis.after - axis.before);
        axis = {Axis::Kind::plain, taken, (ends[at] - begin + steps[at] - 1) / steps[at]};
      } else {
        if (steps[at] != 1) refuse(node, "steps through an axis that changes");
        std::tie(axis, begins[at]) = part(node, axis, begin, end);
        ends[at] = begins[at] + axis.after;
      }
    }
    axes_[node.output()] = axes;
    node.inputs = {node.inputs[0], build_.integers(begins), build_.integers(ends), build_.integers(indices),
                   build_.integers(steps)};
  }

  void rewrite_split(Node& node) {
    const Axes whole = axes_of(node.inputs[0]);
    const std::int64_t index = node.axis(0, whole.size());
    Ints sizes;
    for (std::int64_t begin = 0; const std::string& output : node.outputs) {
      const std::int64_t end = begin + old_.at(output).shape()[index];
      Axes& axes = axes_[output] = whole;
      axes[index] = part(node, whole[index], std::exchange(begin, end), end).first;
      sizes.push_back(axes[index].after);
    }
    node.inputs = {node.inputs[0], build_.integers(sizes)};
    node.attributes.erase("num_outputs");
  }

  void rewrite_sizes(Node& node) {
    Ints sizes = integers(node, 3);
    const Axes axes = axes_of(node.inputs[0]);
    const Ints indices = node.attribute("axes", arange(0, std::ssize(sizes)));
    for (std::size_t at = 0; at < sizes.size(); ++at) {
      const Axis& axis = axes[indices[at] < 0 ? indices[at] + std::ssize(axes) : indices[at]];
      sizes[at] = std::lround(static_cast<double>(sizes[at] * axis.after) / static_cast<double>(axis.before));
    }
    node.inputs[3] = build_.integers(sizes);
  }

  void rewrite_expand(Node& node) {
    Shape shape = old_.at(node.output()).shape();
    const Axes axes = axes_of(node.inputs[0]);
    for (std::size_t back = 1; back <= axes.size(); ++back) {
      if (axes[axes.size() - back].changes()) shape[shape.size() - back] = axes[axes.size() - back].after;
    }
    node.inputs[1] = build_.integers(shape);
  }

  /// A window over the whole map stays one.
  void rewrite_pool(Node& node) {
    const Shape& before = old_.at(node.inputs[0]).shape();
    const Shape& after = values_.at(node.inputs[0]).shape();
    if (element_count(old_.at(node.output()).shape()) == before[0] * before[1])
      node.attributes["kernel_shape"] = Ints(after.begin() + 2, after.end());
  }

  /// Its indices repeat along the axes that it does not gather on, as often as the data used to have entries there.
  void narrow_indices(Node& node) {
    const Axes axes = axes_of(node.inputs[0]);
    const std::string indices = node.inputs[1];
    for (std::int64_t index = 0; index < std::ssize(axes); ++index) {
      if (index == node.axis(0, axes.size()) || values_.at(indices).shape()[index] <= axes[index].after) continue;
      const Names inputs{node.inputs[1], build_.integers({0}), build_.integers({axes[index].after}),
                         build_.integers({index})};
      add({"Slice", inputs, {node.inputs[1] = build_.fresh(indices)}});
    }
  }

  void check_indices(const Node& node) const {
    const Axes axes = axes_of(node.inputs[0]);
    if (source_.constant_input(node, 1) && (!node.is("Gather") || axes[node.axis(0, axes.size())].changes()))
      refuse(node, "has fixed places along an axis that changes");
  }

  void rewrite_constants(Node& node) {
    const Shape& shape = old_.at(node.output()).shape();
    for (std::size_t back = 1; back <= shape.size(); ++back) {
      if (node.is("Concat") && node.axis(0, shape.size()) == std::ssize(shape) - static_cast<std::int64_t>(back))
        continue;
      const auto changing = std::ranges::find_if(node.inputs, [&](const std::string& input) {
        return changes(input) && axes_.at(input).size() >= back &&
               axes_.at(input).end()[-static_cast<std::ptrdiff_t>(back)].changes();
      });
      if (changing == node.inputs.end()) continue;
      const Axis axis = axes_.at(*changing).end()[-static_cast<std::ptrdiff_t>(back)];
      for (std::string& input : node.inputs) {
        const Tensor* constant = result_.graph.constant(input);
        const std::size_t rank = constant ? constant->shape().size() : 0;
        if (rank < back || constant->shape()[rank - back] == 1) continue;
        const std::optional<Tensor> values = remapped(*constant, rank - back, axis);
        if (!values) refuse(node, "has a constant for each place that is no grid, such as learned positions");
        result_.has_new_grids = true;
        input = build_.constant(cast_to(constant->dtype(), *values, source_.label), input);
      }
    }
  }

  void join_axes(const Node& node) {
    const auto first = std::ranges::find_if(node.inputs, [&](const std::string& input) { return changes(input); });
    if (first == node.inputs.end()) return;
    Axes axes = axes_.at(*first);
    const std::int64_t index = node.axis(0, axes.size());
    Axes parts;
    for (const std::string& input : node.inputs) {
      const Tensor* constant = result_.graph.constant(input);
      parts.push_back(constant ? Axis::fixed(constant->shape()[index]) : axes_of(input)[index]);
    }
    axes[index] = Axis::of(Axis::Kind::sum, parts);
    axes_[node.output()] = axes;
  }

  /// An end-to-end head divides the places that TopK gives by the number of classes, to part them from the rows.
  void follow_places(Node& node) {
    if (node.is("TopK")) {
      const Axes axes = axes_of(node.inputs[0]);
      const Axis& axis = axes[node.axis(-1, axes.size())];
      if (axis.kind == Axis::Kind::product && axis.parts.back().changes())
        places_in_[node.outputs[1]] = axis.parts.back();
      return;
    }
    const auto found = node.inputs.empty() ? places_in_.end() : places_in_.find(node.inputs[0]);
    if (found == places_in_.end()) return;
    const Axis inner = found->second;
    places_in_[node.output()] = inner;
    if (!node.is_any({"Div", "Mod", "Mul"}) || source_.scalar_input(node, 1) != static_cast<float>(inner.before))
      return;
    const Tensor& old = *source_.constant_input(node, 1);
    node.inputs[1] = build_.constant(cast_to(old.dtype(), Tensor(old.shape(), Ints{inner.after}), source_.label));
  }

  /// A convolution loses the filters themselves. After anything else the entries are picked.
  void narrow(Node& node) {
    const auto& [index, axis] = changes_.narrowed.at(node.output());
    const std::string output = node.output();
    (axes_[output] = axes_of(output))[index] = axis;
    if (is_dense_conv(source_, node)) {
      for (std::size_t input = 1; node.has_input(input); ++input)
        node.inputs[input] =
            build_.constant(remapped(*source_.constant_input(node, input), 0, axis).value(), node.inputs[input]);
      return;
    }
    node.outputs[0] = build_.fresh(output + "_all");
    add(node);
    const Ints kept = remapped(Tensor::list(arange(0, axis.before)), 0, axis).value().integers();
    node = {"Gather", {node.output(), build_.integers(kept)}, {output}, {{"axis", static_cast<std::int64_t>(index)}}};
  }

  const Graph& source_;
  const AxisChanges& changes_;
  const Tensors old_;
  Tensors values_;
  Rebuilt result_;
  Builder build_;
  std::map<std::string, Axes> axes_;
  std::map<std::string, Axis> places_in_;  ///< For tensors of flat places: the innermost factor of what they count.
};

}  // namespace

Rebuilt rebuild(const Graph& graph, const AxisChanges& changes) { return Rebuilder(graph, changes).run(); }

}  // namespace detquant
