#include "core/fail.hpp"
#include "formats/onnx/onnx.hpp"
#include "formats/onnx/proto.hpp"

namespace detquant {
namespace {

void store(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int>(tensor.dtype()));
  proto.mutable_dims()->Assign(tensor.shape().begin(), tensor.shape().end());
  proto.set_raw_data(tensor.bytes().data(), tensor.bytes().size());
}

void store(const Value& value, onnx::ValueInfoProto& proto) {
  proto.set_name(value.name);
  if (value.dtype == DType::undefined) return;
  auto& type = *proto.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int>(value.dtype));
  if (!value.shape) return;
  auto& shape = *type.mutable_shape();
  for (const Dimension& dimension : *value.shape) {
    auto& entry = *shape.add_dim();
    if (dimension.size >= 0) entry.set_dim_value(dimension.size);
    if (!dimension.symbol.empty()) entry.set_dim_param(dimension.symbol);
  }
}

struct AttributeWriter {
  onnx::AttributeProto& proto;

  void operator()(std::int64_t value) const {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(value);
  }
  void operator()(float value) const {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(value);
  }
  void operator()(const std::string& value) const {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(value);
  }
  void operator()(const Ints& values) const {
    proto.set_type(onnx::AttributeProto::INTS);
    proto.mutable_ints()->Assign(values.begin(), values.end());
  }
  void operator()(const std::vector<float>& values) const {
    proto.set_type(onnx::AttributeProto::FLOATS);
    proto.mutable_floats()->Assign(values.begin(), values.end());
  }
  void operator()(const Tensor& value) const {
    proto.set_type(onnx::AttributeProto::TENSOR);
    store(value, *proto.mutable_t());
  }
  void operator()(const Opaque& value) const {
    if (!proto.ParseFromString(value.bytes)) fail("cannot restore an attribute");
  }
};

void store(const Node& node, onnx::NodeProto& proto) {
  proto.set_op_type(node.op);
  proto.set_name(node.name);
  if (!node.domain.empty()) proto.set_domain(node.domain);
  proto.mutable_input()->Assign(node.inputs.begin(), node.inputs.end());
  proto.mutable_output()->Assign(node.outputs.begin(), node.outputs.end());
  for (const auto& [key, value] : node.attributes) {
    auto& attribute = *proto.add_attribute();
    std::visit(AttributeWriter{attribute}, value);
    attribute.set_name(key);
  }
}

/// From ONNX's table of releases. Version 4 is the first in which a constant need not be an input too.
std::int64_t lowest_ir_version(std::int64_t opset) {
  constexpr std::int64_t first_opset_of_version_5_on[] = {10, 11, 12, 15, 19, 21, 23, 24, 25};
  return 4 + std::ranges::count_if(first_opset_of_version_5_on, [&](std::int64_t first) { return first <= opset; });
}

}  // namespace

onnx::ModelProto to_proto(const Graph& graph) {
  onnx::ModelProto model;
  if (!model.ParseFromString(graph.header)) fail("{}: cannot restore the model's header", graph.label);
  model.set_ir_version(lowest_ir_version(graph.opset));
  model.add_opset_import()->set_version(graph.opset);
  for (const auto& [domain, version] : graph.other_opsets) {
    auto& opset = *model.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }
  for (const auto& [key, value] : graph.metadata) {
    auto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  auto& body = *model.mutable_graph();
  if (body.name().empty()) body.set_name("main");
  for (const Node& node : graph.nodes) store(node, *body.add_node());
  for (const Value& input : graph.inputs) store(input, *body.add_input());
  for (const Value& output : graph.outputs) store(output, *body.add_output());
  for (const auto& [name, tensor] : graph.constants) {
    auto& proto = *body.add_initializer();
    proto.set_name(name);
    store(tensor, proto);
  }
  return model;
}

std::string write_onnx(const Graph& graph) {
  const onnx::ModelProto model = to_proto(graph);
  if (model.ByteSizeLong() > std::numeric_limits<int>::max())
    fail("{}: models over 2 GB are not supported", graph.label);
  return model.SerializeAsString();
}

}  // namespace detquant
