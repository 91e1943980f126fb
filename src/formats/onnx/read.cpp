#include <cstring>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/stamp.hpp"
#include "formats/onnx/onnx.hpp"
#include "formats/onnx/parts.hpp"
#include "graph/edit.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

/// Absent for a type that a Tensor cannot hold.
std::optional<Tensor> read_tensor(onnx::TensorProto& proto, const std::string& label) {
  const auto dtype = static_cast<DType>(proto.data_type());
  const std::size_t width = size_of(dtype);
  if (width == 0) return std::nullopt;
  const Shape shape(proto.dims().begin(), proto.dims().end());
  limits::check_tensor(label, dtype, shape);
  std::string bytes = std::move(*proto.mutable_raw_data());
  // Each typed field holds one element an entry, in the entry's low bytes.
  const auto append = [&](const auto& field) {
    for (const auto& entry : field) bytes.append(reinterpret_cast<const char*>(&entry), std::min(width, sizeof entry));
  };
  append(proto.float_data());
  append(proto.double_data());
  append(proto.int32_data());
  append(proto.int64_data());
  append(proto.uint64_data());
  auto expected = static_cast<double>(width);
  for (const std::int64_t size : shape) expected *= size < 0 ? NAN : static_cast<double>(size);
  if (expected != static_cast<double>(bytes.size())) {
    fail("{}: the file is damaged: the data of tensor '{}' does not match its shape", label, proto.name());
  }
  Tensor result(dtype, shape);
  std::memcpy(result.writable_bytes().data(), bytes.data(), bytes.size());
  return result;
}

/// The names that a subgraph reads and does not define.
NameSet outer_names(const onnx::GraphProto& graph) {
  NameSet names;
  for (const auto& proto : graph.node()) {
    names.insert(proto.input().begin(), proto.input().end());
    for (const auto& entry : proto.attribute()) {
      if (entry.has_g()) names.merge(outer_names(entry.g()));
    }
  }
  for (const auto& output : graph.output()) names.insert(output.name());
  for (const auto& proto : graph.node()) {
    for (const auto& output : proto.output()) names.erase(output);
  }
  for (const auto& input : graph.input()) names.erase(input.name());
  for (const auto& constant : graph.initializer()) names.erase(constant.name());
  names.erase("");
  return names;
}

Attribute read_attribute(onnx::AttributeProto& proto, const std::string& label) {
  switch (proto.type()) {
    case onnx::AttributeProto::INT:
      return proto.i();
    case onnx::AttributeProto::FLOAT:
      return proto.f();
    case onnx::AttributeProto::STRING:
      return proto.s();
    case onnx::AttributeProto::INTS:
      return Ints(proto.ints().begin(), proto.ints().end());
    case onnx::AttributeProto::FLOATS:
      return std::vector<float>(proto.floats().begin(), proto.floats().end());
    case onnx::AttributeProto::TENSOR:
      if (auto value = read_tensor(*proto.mutable_t(), label)) return *value;
      [[fallthrough]];
    default:
      const NameSet captured = proto.has_g() ? outer_names(proto.g()) : NameSet{};
      return Opaque{proto.SerializeAsString(), {captured.begin(), captured.end()}};
  }
}

Node read_node(onnx::NodeProto& proto, const std::string& label) {
  Node result{
      proto.op_type(), {proto.input().begin(), proto.input().end()}, {proto.output().begin(), proto.output().end()}};
  result.name = proto.name();
  result.domain = proto.domain() == "ai.onnx" ? "" : proto.domain();
  if (result.outputs.empty()) fail("{}: the file is damaged: node '{}' has no output", label, result.name);
  for (auto& entry : *proto.mutable_attribute()) result.attributes.emplace(entry.name(), read_attribute(entry, label));
  return result;
}

/// A Constant node's value, if a Tensor can hold it.
std::optional<Tensor> value_of(const Node& node) {
  if (!node.is("Constant") || node.attributes.size() != 1) return std::nullopt;
  const Attribute& value = node.attributes.begin()->second;
  if (const auto* tensor = std::get_if<Tensor>(&value)) return *tensor;
  if (const auto* number = std::get_if<float>(&value)) return Tensor::scalar(*number);
  if (const auto* number = std::get_if<std::int64_t>(&value)) return Tensor::scalar(*number);
  if (const auto* numbers = std::get_if<std::vector<float>>(&value)) return Tensor::list(*numbers);
  if (const auto* numbers = std::get_if<Ints>(&value)) return Tensor::list(*numbers);
  return std::nullopt;
}

/// How a constant of a type that we cannot hold passes through.
Node opaque_constant(const onnx::TensorProto& tensor) {
  onnx::AttributeProto value;
  value.set_name("value");
  value.set_type(onnx::AttributeProto::TENSOR);
  *value.mutable_t() = tensor;
  return {"Constant", {}, {tensor.name()}, {{"value", Opaque{value.SerializeAsString()}}}};
}

void name_nodes_uniquely(Graph& graph) {
  Builder names(graph);
  NameSet seen{""};
  for (Node& node : graph.nodes) {
    if (!seen.insert(node.name).second) node.name = names.fresh(node.name.empty() ? node.op : node.name);
  }
}

}  // namespace

Value from_proto(const onnx::ValueInfoProto& proto) {
  const auto& type = proto.type().tensor_type();
  Value value{proto.name(), static_cast<DType>(type.elem_type())};
  if (!type.has_shape()) return value;
  value.shape.emplace();
  for (const auto& dimension : type.shape().dim()) {
    value.shape->push_back({dimension.has_dim_value() ? dimension.dim_value() : -1, dimension.dim_param()});
  }
  return value;
}

Graph from_proto(onnx::ModelProto model, const std::string& label, const std::optional<fs::path>& folder) {
  Graph graph{.label = label};
  onnx::GraphProto& body = *model.mutable_graph();
  load_external_data(body, label, folder);
  NameSet initialized;
  for (auto& proto : *body.mutable_initializer()) {
    initialized.insert(proto.name());
    if (auto tensor = read_tensor(proto, label)) {
      graph.constants.emplace(proto.name(), std::move(*tensor));
    } else {
      graph.nodes.push_back(opaque_constant(proto));
    }
  }
  for (auto& proto : *body.mutable_node()) {
    Node node = read_node(proto, label);
    if (auto tensor = value_of(node)) {
      graph.constants.emplace(node.output(), std::move(*tensor));
    } else {
      graph.nodes.push_back(std::move(node));
    }
  }
  for (const auto& input : body.input()) {
    if (!initialized.contains(input.name())) graph.inputs.push_back(from_proto(input));
  }
  for (const auto& output : body.output()) graph.outputs.push_back(from_proto(output));
  for (const auto& opset : model.opset_import()) {
    const bool standard = opset.domain().empty() || opset.domain() == "ai.onnx";
    (standard ? graph.opset : graph.other_opsets[opset.domain()]) = opset.version();
  }
  for (const auto& entry : model.metadata_props()) {
    if (entry.key() != stamp_key) graph.metadata.emplace_back(entry.key(), entry.value());
  }

  const std::string name = body.name();
  body.Clear();
  body.set_name(name);
  model.clear_opset_import();
  model.clear_metadata_props();
  model.clear_functions();
  model.clear_training_info();
  graph.header = model.SerializeAsString();

  name_nodes_uniquely(graph);
  tidy(graph);
  return graph;
}

Graph read_onnx(const std::string& bytes, const std::string& label, const std::optional<fs::path>& folder) {
  Graph graph = from_proto(parse_onnx(bytes, label), label, folder);
  for (const Value& input : graph.inputs)
    limits::check_tensor(fmt::format("{}, input '{}'", label, input.name), input.dtype, input.sizes());
  return graph;
}

}  // namespace detquant
