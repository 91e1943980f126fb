#include "detector/tail.hpp"

#include <algorithm>

#include "detector/anatomy.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

/// The axis of `before` that a reshape keeps whole as `axis` of `after`.
std::optional<std::size_t> kept_axis(const Shape& before, const Shape& after, std::size_t axis) {
  const auto inner = [](const Shape& shape, std::size_t index) {
    return element_count({shape.begin() + index + 1, shape.end()});
  };
  for (std::size_t index = before.size(); index-- > 0;) {
    if (before[index] == after[axis] && inner(before, index) == inner(after, axis)) return index;
  }
  return std::nullopt;
}

}  // namespace

std::int64_t run_of(const std::vector<Column>& columns, std::size_t first, Column::Kind kind) {
  std::size_t end = first;
  while (end < columns.size() && columns[end].kind == kind) ++end;
  return static_cast<std::int64_t>(end - first);
}

std::int64_t cell_count(const std::vector<Size>& levels) {
  std::int64_t cells = 0;
  for (const Size level : levels) cells += std::int64_t{level.width} * level.height;
  return cells;
}

std::vector<const Node*> Tail::nodes_behind(const std::string& tensor) const {
  std::vector<const Node*> nodes;
  std::set<const Node*> seen;
  Names pending{tensor};
  while (!pending.empty()) {
    const Node* node = links_.producer(pending.back());
    pending.pop_back();
    if (!node || node->is("Shape") || !seen.insert(node).second) continue;
    nodes.push_back(node);
    if (!is_learned(graph_, links_, *node)) pending.insert(pending.end(), node->inputs.rbegin(), node->inputs.rend());
  }
  return nodes;
}

bool Tail::has(std::initializer_list<std::string_view> operators) const {
  return std::ranges::any_of(graph_.nodes, [&](const Node& node) { return node.is_any(operators); });
}

std::vector<Shape> Tail::maps_behind(const std::string& tensor) const {
  std::vector<Shape> maps;
  for (const Node* node : nodes_behind(tensor)) {
    const Shape& map = shape(node->output());
    if (node->op.find("Conv") != std::string::npos && is_learned(graph_, links_, *node) && map.size() == 4)
      maps.push_back(map);
  }
  return maps;
}

std::vector<Size> Tail::levels_behind(const std::string& tensor) const {
  std::vector<Size> levels;
  for (const Shape& map : maps_behind(tensor)) {
    const Size level{static_cast<int>(map[3]), static_cast<int>(map[2])};
    if (std::ranges::find(levels, level) == levels.end()) levels.push_back(level);
  }
  return levels;
}

std::vector<Column> Tail::columns(const std::string& tensor, std::size_t axis) const {
  const Node* node = links_.producer(tensor);
  const auto all = [&](Column::Kind kind) { return std::vector<Column>(shape(tensor)[axis], {kind, node}); };
  if (!node) return all(Column::Kind::computed);
  if (is_learned(graph_, links_, *node)) return all(Column::Kind::raw);
  if (node->is("Sigmoid")) return all(Column::Kind::sigmoid);
  if (ends_softmax(links_, *node)) return all(Column::Kind::softmax);
  if (restates(*node) || node->is_any({"Relu", "Clip"})) return columns(node->inputs[0], axis);
  if (node->is("Transpose") && node->attributes.contains("perm"))
    return columns(node->inputs[0], node->attribute("perm", Ints{})[axis]);
  if (node->is("Concat")) {
    if (node->axis(0, shape(tensor).size()) != static_cast<std::int64_t>(axis)) return columns(node->inputs[0], axis);
    std::vector<Column> joined;
    for (const std::string& input : node->inputs) std::ranges::copy(columns(input, axis), std::back_inserter(joined));
    return joined;
  }
  if (auto scaled = columns_partly_scaled(*node, axis); !scaled.empty()) return scaled;
  std::vector<Column> found =
      rearranges(*node) ? columns_of_part(*node, tensor, axis) : columns_of_arithmetic(*node, axis);
  return found.empty() ? all(Column::Kind::computed) : found;
}

/// Empty unless the node multiplies some columns, and leaves the others as they are.
std::vector<Column> Tail::columns_partly_scaled(const Node& node, std::size_t axis) const {
  const Tensor* factors = node.is_any({"Mul", "Div"}) ? graph_.constant_input(node, 1) : nullptr;
  const Shape& result = shape(node.output());
  if (!factors || factors->size() != result[axis] || shape(node.inputs[0]) != result) return {};
  const std::vector<float> numbers = factors->floats();
  if (std::ranges::count(numbers, 1) == 0) return {};
  std::vector<Column> found = columns(node.inputs[0], axis);
  for (std::size_t column = 0; column < found.size(); ++column) {
    const Column::Kind kind = found[column].kind;
    if (numbers[column] != 1 && kind != Column::Kind::raw) found[column] = {Column::Kind::computed, &node};
  }
  return found;
}

/// Empty unless they keep their kind.
std::vector<Column> Tail::columns_of_arithmetic(const Node& node, std::size_t axis) const {
  if (!node.is_any({"Add", "Sub", "Mul", "Div", "Sqrt"})) return {};
  const Shape& result = shape(node.output());
  std::vector<Column> found;
  std::size_t constants = 0;
  std::size_t raws = 0;
  for (const std::string& input : node.inputs) {
    if (const Tensor* constant = graph_.constant(input)) {
      if (constant->size() != 1 && constant->size() != result[axis]) return {};
      ++constants;
      continue;
    }
    const std::vector<Column> operand =
        shape(input).size() == result.size() ? columns(input, axis) : std::vector<Column>{};
    const Column::Kind kind = operand.empty() ? Column::Kind::computed : operand.front().kind;
    if (kind == Column::Kind::computed || run_of(operand, 0, kind) != std::ssize(operand)) return {};
    raws += kind == Column::Kind::raw ? 1 : 0;
    if (operand.size() > found.size()) found = operand;
  }
  const bool stays_raw = raws + constants == 2 && (raws == 1 || node.is("Add"));
  const bool stays_score = raws + constants == 0 && node.is_any({"Mul", "Sqrt"});
  return (stays_raw || stays_score) && std::ssize(found) == result[axis] ? found : std::vector<Column>{};
}

/// Empty where they cannot be followed.
std::vector<Column> Tail::columns_of_part(const Node& node, const std::string& tensor, std::size_t axis) const {
  const Shape& before = shape(node.inputs[0]);
  const Shape& after = shape(tensor);
  if (before.empty()) return {};
  const bool selects = node.is_any({"Slice", "Split", "Gather"}) && before.size() == after.size();
  const std::optional<std::size_t> source_axis = selects ? axis : kept_axis(before, after, axis);
  const std::vector<Column> source = columns(node.inputs[0], source_axis.value_or(before.size() - 1));
  const std::int64_t width = after[axis];
  if (source.empty() || (source_axis && std::ssize(source) == width)) return source;

  std::optional<std::int64_t> first;
  if (node.is("Split")) {
    first = 0;
    for (auto output = node.outputs.begin(); *output != tensor; ++output) *first += shape(*output)[axis];
  } else if (const auto start = node.is("Slice") ? graph_.scalar_input(node, 1) : std::nullopt; start && *start >= 0) {
    first = static_cast<std::int64_t>(*start);
  }
  if (first && *first + width <= std::ssize(source)) return {source.begin() + *first, source.begin() + *first + width};
  const bool alike = run_of(source, 0, source.front().kind) == std::ssize(source);
  return alike ? std::vector<Column>(width, source.front()) : std::vector<Column>{};
}

}  // namespace detquant
