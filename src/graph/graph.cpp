#include "graph/graph.hpp"

#include <algorithm>

namespace detquant {

bool Node::is_any(std::initializer_list<std::string_view> standard_ops) const {
  return domain.empty() && std::ranges::find(standard_ops, op) != standard_ops.end();
}

Names Node::reads() const {
  Names names = inputs;
  std::erase(names, "");
  for (const auto& [key, value] : attributes) {
    if (const auto* opaque = std::get_if<Opaque>(&value)) {
      names.insert(names.end(), opaque->captured.begin(), opaque->captured.end());
    }
  }
  return names;
}

std::int64_t Node::axis(std::int64_t fallback, std::size_t rank) const {
  const std::int64_t value = integer("axis", fallback);
  return value < 0 ? value + static_cast<std::int64_t>(rank) : value;
}

bool Value::is_static() const {
  return shape && std::ranges::all_of(*shape, [](const Dimension& dimension) { return dimension.size >= 0; });
}

Shape Value::sizes() const {
  Shape all;
  for (const Dimension& dimension : shape.value_or(std::vector<Dimension>{})) all.push_back(dimension.size);
  return all;
}

Value declare(std::string name, DType dtype, const Shape& shape) {
  std::vector<Dimension> dimensions;
  for (const std::int64_t size : shape) dimensions.push_back({size});
  return {std::move(name), dtype, std::move(dimensions)};
}

const Tensor* Graph::constant(const std::string& name) const {
  const auto found = constants.find(name);
  return found == constants.end() ? nullptr : &found->second;
}

const Tensor* Graph::constant_input(const Node& node, std::size_t index) const {
  return node.has_input(index) ? constant(node.inputs[index]) : nullptr;
}

std::optional<float> Graph::scalar_input(const Node& node, std::size_t index) const {
  const Tensor* tensor = constant_input(node, index);
  if (!tensor || tensor->size() != 1) return std::nullopt;
  return tensor->floats().front();
}

std::optional<std::string> Graph::metadata_value(std::string_view key) const {
  for (const auto& [name, value] : metadata) {
    if (name == key) return value;
  }
  return std::nullopt;
}

void Graph::set_metadata(const std::string& key, const std::string& value) {
  std::erase_if(metadata, [&](const auto& entry) { return entry.first == key; });
  metadata.emplace_back(key, value);
}

Names Graph::input_names() const {
  Names names;
  for (const Value& input : inputs) names.push_back(input.name);
  return names;
}

Names Graph::tensor_names() const {
  Names names = input_names();
  for (const Node& node : nodes) names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  std::erase(names, "");
  return names;
}

Names Graph::output_names() const {
  Names names;
  for (const Value& output : outputs) names.push_back(output.name);
  return names;
}

}  // namespace detquant
