// What the ONNX library knows of operators: shapes, versions and validity.
#include <onnx/checker.h>
#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>
#include <onnx/version_converter/convert.h>

#include "core/fail.hpp"
#include "formats/onnx/onnx.hpp"
#include "formats/onnx/proto.hpp"

namespace detquant {
namespace {

/// The last parameter stands for any that follow it.
bool allows_fp16(const std::vector<onnx::OpSchema::FormalParameter>& parameters, std::size_t index) {
  return !parameters.empty() && std::ranges::any_of(parameters[std::min(index, parameters.size() - 1)].GetTypes(),
                                                    [](const std::string* type) { return *type == "tensor(float16)"; });
}

}  // namespace

std::vector<Value> inferred_values(const Graph& graph) {
  onnx::ModelProto model = to_proto(graph);
  // Exporters often declare wrong output shapes.
  model.mutable_graph()->clear_output();
  try {
    onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(),
                                       onnx::ShapeInferenceOptions(false, 0, true));
  } catch (const std::exception& error) {
    fail("{}: the graph is not valid: {}", graph.label, error.what());
  }
  std::vector<Value> values;
  for (const auto* protos : {&model.graph().input(), &model.graph().value_info()}) {
    for (const auto& proto : *protos) values.push_back(from_proto(proto));
  }
  return values;
}

Shapes infer_static_shapes(const Graph& graph) {
  Shapes shapes;
  for (const Value& value : inferred_values(graph)) {
    if (value.is_static()) shapes[value.name] = {value.dtype, value.sizes()};
  }
  for (const auto& [name, tensor] : graph.constants) shapes[name] = {tensor.dtype(), tensor.shape()};
  return shapes;
}

std::map<std::string, DType> infer_types(const Graph& graph) {
  std::map<std::string, DType> types;
  for (const Value& value : inferred_values(graph)) types[value.name] = value.dtype;
  return types;
}

bool allows_fp16_input(const std::string& op, std::int64_t opset, std::size_t index) {
  const auto* schema = onnx::OpSchemaRegistry::Schema(op, static_cast<int>(opset));
  return schema && allows_fp16(schema->inputs(), index);
}

bool allows_fp16_output(const std::string& op, std::int64_t opset, std::size_t index) {
  const auto* schema = onnx::OpSchemaRegistry::Schema(op, static_cast<int>(opset));
  return schema && allows_fp16(schema->outputs(), index);
}

Graph raise_opset(const Graph& graph, std::int64_t opset) {
  onnx::ModelProto model = to_proto(graph);
  for (auto& output : *model.mutable_graph()->mutable_output())
    output.mutable_type()->mutable_tensor_type()->clear_shape();
  try {
    model = onnx::version_conversion::ConvertVersion(model, static_cast<int>(opset));
  } catch (const std::exception& error) {
    fail("{}: cannot bring it from opset {} to {}: {}", graph.label, graph.opset, opset, error.what());
  }
  Graph raised = from_proto(std::move(model), graph.label, std::nullopt);
  raised.inputs = graph.inputs;
  raised.outputs = graph.outputs;
  raised.metadata = graph.metadata;
  raised.header = graph.header;
  raised.attachments = graph.attachments;
  for (Node& node : raised.nodes) {
    // The converter leaves these at opset 11's defaults, which shift the picture.
    if (graph.opset < 11 && node.is("Resize")) {
      node.attributes["coordinate_transformation_mode"] = "asymmetric";
      node.attributes["nearest_mode"] = "floor";
    }
  }
  return raised;
}

Graph with_16_bit_opset(Graph graph) {
  constexpr std::int64_t first_with_16_bits = 21;
  const bool has_16_bits = std::ranges::any_of(graph.nodes, [&](const Node& node) {
    const Tensor* zero_point =
        node.is_any({"QuantizeLinear", "DequantizeLinear"}) ? graph.constant_input(node, 2) : nullptr;
    return zero_point && size_of(zero_point->dtype()) == 2;
  });
  return has_16_bits && graph.opset < first_with_16_bits ? raise_opset(graph, first_with_16_bits) : graph;
}

std::optional<std::int64_t> last_change(const std::string& op, std::int64_t opset) {
  const auto* schema = onnx::OpSchemaRegistry::Schema(op, static_cast<int>(opset));
  return schema ? std::optional<std::int64_t>(schema->since_version()) : std::nullopt;
}

bool conforms(const Graph& graph) {
  onnx::ModelProto model = to_proto(graph);
  try {
    onnx::checker::check_model(model);
    model.mutable_graph()->clear_output();
    onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(),
                                       onnx::ShapeInferenceOptions(true, 1, false));
  } catch (const std::exception&) {
    return false;
  }
  return true;
}

}  // namespace detquant
