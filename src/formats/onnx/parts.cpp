#include "formats/onnx/parts.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <onnx/inliner/inliner.h>

#include <climits>
#include <tuple>

#include "core/fail.hpp"
#include "core/limits.hpp"

namespace detquant {
namespace {

/// Protobuf's recursion limit. A subgraph nests three messages, so `limits::nesting` refuses a deep file first.
constexpr int deepest_message = 1000;

/// Checks the size that the graph has once its functions are inlined: a few nested calls can expand to any size.
class InlinedSize {
 public:
  InlinedSize(const onnx::ModelProto& model, const std::string& label) : label_(label) {
    for (const auto& function : model.functions())
      functions_.emplace(Call(domain_of(function.domain()), function.name(), function.overload()), &function);
  }

  void check(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, std::size_t depth) {
    limits::check_nesting(label_, depth);
    limits::check_nodes(label_, nodes_ += nodes.size());
    for (const auto& node : nodes) {
      check_subgraphs(node.attribute(), depth);
      const auto [first, last] =
          functions_.equal_range(Call(domain_of(node.domain()), node.op_type(), node.overload()));
      for (auto called = first; called != last; ++called) {
        limits::check_bytes(label_, "what its functions expand to", bytes_ += called->second->ByteSizeLong());
        check_subgraphs(called->second->attribute_proto(), depth);
        check(called->second->node(), depth + 1);
      }
    }
  }

 private:
  using Call = std::tuple<std::string_view, std::string_view, std::string_view>;

  static std::string_view domain_of(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

  void check_subgraphs(const google::protobuf::RepeatedPtrField<onnx::AttributeProto>& attributes, std::size_t depth) {
    for (const auto& attribute : attributes) {
      if (attribute.has_g()) check(attribute.g().node(), depth + 1);
      for (const auto& graph : attribute.graphs()) check(graph.node(), depth + 1);
    }
  }

  const std::string& label_;
  std::multimap<Call, const onnx::FunctionProto*> functions_;
  std::size_t nodes_ = 0;
  std::uint64_t bytes_ = 0;
};

void collect_tensors(onnx::GraphProto& graph, std::vector<onnx::TensorProto*>& tensors) {
  const auto add_sparse = [&](onnx::SparseTensorProto& sparse) {
    if (sparse.has_values()) tensors.push_back(sparse.mutable_values());
    if (sparse.has_indices()) tensors.push_back(sparse.mutable_indices());
  };
  for (auto& tensor : *graph.mutable_initializer()) tensors.push_back(&tensor);
  std::ranges::for_each(*graph.mutable_sparse_initializer(), add_sparse);
  for (auto& node : *graph.mutable_node()) {
    for (auto& attribute : *node.mutable_attribute()) {
      if (attribute.has_t()) tensors.push_back(attribute.mutable_t());
      for (auto& tensor : *attribute.mutable_tensors()) tensors.push_back(&tensor);
      if (attribute.has_sparse_tensor()) add_sparse(*attribute.mutable_sparse_tensor());
      std::ranges::for_each(*attribute.mutable_sparse_tensors(), add_sparse);
      if (attribute.has_g()) collect_tensors(*attribute.mutable_g(), tensors);
      for (auto& subgraph : *attribute.mutable_graphs()) collect_tensors(subgraph, tensors);
    }
  }
}

}  // namespace

onnx::ModelProto parse_onnx(const std::string& bytes, const std::string& label) {
  limits::check_bytes(label, "its size as an ONNX file", bytes.size() + 1, std::uint64_t{INT_MAX} + 1);
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  stream.SetRecursionLimit(deepest_message);
  onnx::ModelProto model;
  if (!model.ParseFromCodedStream(&stream) || !stream.ConsumedEntireMessage() || model.graph().output().empty() ||
      model.opset_import().empty()) {
    constexpr char ir_version_tag = 0x08;  // The first field of every ONNX file.
    if (bytes.starts_with(ir_version_tag)) fail("{}: the ONNX file is damaged or cut short", label);
    fail("{}: this is not an ONNX model", label);
  }
  InlinedSize(model, label).check(model.graph().node(), 1);
  try {
    if (!model.functions().empty()) onnx::inliner::InlineLocalFunctions(model, true);
  } catch (const std::exception& error) {
    fail("{}: its functions are not valid: {}", label, error.what());
  }
  return model;
}

std::vector<onnx::TensorProto*> tensors_in(onnx::GraphProto& graph) {
  std::vector<onnx::TensorProto*> tensors;
  collect_tensors(graph, tensors);
  return tensors;
}

}  // namespace detquant
