#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/tensor.hpp"

namespace detquant {

using Ints = std::vector<std::int64_t>;
using Names = std::vector<std::string>;
using Tensors = std::map<std::string, Tensor>;

/// An attribute that we only carry along, such as the branch of an If.
struct Opaque {
  std::string bytes;
  Names captured;  ///< The outer tensors that it reads.
};

using Attribute = std::variant<std::int64_t, float, std::string, Ints, std::vector<float>, Tensor, Opaque>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// An operator with ONNX's meaning. An empty name among the inputs or outputs is an omitted optional one.
struct Node {
  std::string op;
  Names inputs;
  Names outputs;
  Attributes attributes;
  std::string name;
  std::string domain;

  bool is(std::string_view standard_op) const { return domain.empty() && op == standard_op; }
  bool is_any(std::initializer_list<std::string_view> standard_ops) const;
  bool has_input(std::size_t index) const { return index < inputs.size() && !inputs[index].empty(); }
  const std::string& output() const { return outputs.front(); }
  /// Every tensor that it needs, those of its subgraphs included.
  Names reads() const;

  template <typename T>
  T attribute(std::string_view key, const T& fallback) const {
    const auto found = attributes.find(key);
    const T* value = found == attributes.end() ? nullptr : std::get_if<T>(&found->second);
    return value ? *value : fallback;
  }
  std::int64_t integer(std::string_view key, std::int64_t fallback) const { return attribute(key, fallback); }
  std::string text(std::string_view key, const char* fallback) const { return attribute<std::string>(key, fallback); }
  /// The `axis` attribute, counted from the front.
  std::int64_t axis(std::int64_t fallback, std::size_t rank) const;
};

struct Dimension {
  std::int64_t size = -1;  ///< Negative if dynamic.
  std::string symbol;
};

/// An input or output as the model declares it.
struct Value {
  std::string name;
  DType dtype = DType::undefined;
  std::optional<std::vector<Dimension>> shape;

  bool is_static() const;
  /// Negative where it is dynamic, and empty if the rank is not known.
  Shape sizes() const;
};

Value declare(std::string name, DType dtype, const Shape& shape);

/// What a TFLite file holds beside its graph and its text, and what a TFLite file made from it should hold too.
struct Attachments {
  using Files = std::vector<std::pair<std::string, std::string>>;

  Files packed;           ///< In the zip archive at its end, such as the names of its classes.
  Files binary_metadata;  ///< Such as MediaPipe's, which describes the inputs and outputs.
  std::string edges;      ///< The input and output types and shapes that `binary_metadata` is valid for.
};

/// Nodes are in an order in which they can run; after an edit, `tidy` restores that.
struct Graph {
  std::vector<Node> nodes;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  Tensors constants;
  std::int64_t opset = 13;
  std::map<std::string, std::int64_t> other_opsets;
  std::vector<std::pair<std::string, std::string>> metadata;
  std::string header;  ///< The file's descriptive fields, carried along for its writer.
  std::string label;   ///< What messages call it.
  Attachments attachments;

  const Tensor* constant(const std::string& name) const;
  /// The node's input at `index`, if it is there and constant.
  const Tensor* constant_input(const Node& node, std::size_t index) const;
  /// The same, if it holds one number.
  std::optional<float> scalar_input(const Node& node, std::size_t index) const;
  std::optional<std::string> metadata_value(std::string_view key) const;
  void set_metadata(const std::string& key, const std::string& value);
  Names input_names() const;
  Names output_names() const;
  /// The inputs, and then what each node makes.
  Names tensor_names() const;
};

}  // namespace detquant
