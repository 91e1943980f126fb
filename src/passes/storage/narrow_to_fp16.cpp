// x:f32 -> nodes:f32 -> y:f32   becomes   x:f32 -> Cast -> nodes:f16 -> Cast -> y:f32
#include <hwy/base.h>

#include "formats/onnx/onnx.hpp"
#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "passes/storage/fp16.hpp"

namespace detquant {
namespace {

bool holds_floats(const Shapes& shapes, const std::string& tensor) {
  const auto found = shapes.find(tensor);
  return found != shapes.end() && found->second.dtype == DType::float32;
}

bool narrows_input(const Graph& graph, const Shapes& shapes, const Node& node, std::size_t index) {
  // ONNX allows a region in FP16, but runtimes do not.
  if (node.is("Resize") && index > 0) return false;
  return holds_floats(shapes, node.inputs[index]) && allows_fp16_input(node.op, graph.opset, index);
}

/// Updates the attributes that set a node's output type.
void narrow_attributes(Node& node) {
  if (node.is("Cast") && static_cast<DType>(node.integer("to", 0)) == DType::float32)
    node.attributes["to"] = static_cast<std::int64_t>(DType::float16);
  if (!node.is("ConstantOfShape")) return;
  const Tensor value = node.attribute("value", Tensor(DType::float32, {1}));
  if (value.dtype() == DType::float32) node.attributes["value"] = to_fp16(value);
}

/// The outputs, and what subgraphs read: we cannot give these another name or type.
NameSet pinned_tensors(const Graph& graph) {
  const Names outputs = graph.output_names();
  NameSet pinned(outputs.begin(), outputs.end());
  for (const Node& node : graph.nodes) {
    for (const auto& [key, attribute] : node.attributes) {
      if (const auto* subgraph = std::get_if<Opaque>(&attribute))
        pinned.insert(subgraph->captured.begin(), subgraph->captured.end());
    }
  }
  return pinned;
}

/// Finds or makes each tensor in either type, with one Cast at most.
class TensorVersions {
 public:
  explicit TensorVersions(Graph& graph) : graph_(graph), builder_(graph), pinned_(pinned_tensors(graph)) {}

  std::string in_fp16(const std::string& tensor) {
    if (!fp16_names_.contains(tensor)) {
      const Tensor* constant = graph_.constant(tensor);
      fp16_names_[tensor] = constant ? builder_.constant(to_fp16(*constant), tensor + "_float16")
                                     : builder_.cast(tensor, DType::float16, builder_.fresh(tensor + "_float16"));
    }
    return fp16_names_.at(tensor);
  }

  std::string in_fp32(const std::string& tensor) {
    if (!fp16_names_.contains(tensor) || fp16_names_.at(tensor) != tensor) return tensor;
    if (!fp32_names_.contains(tensor))
      fp32_names_[tensor] = builder_.cast(tensor, DType::float32, builder_.fresh(tensor + "_float32"));
    return fp32_names_.at(tensor);
  }

  /// The name under which a node should now make the tensor.
  std::string made_in_fp16(const std::string& tensor) {
    if (!pinned_.contains(tensor)) return fp16_names_[tensor] = tensor;
    fp16_names_[tensor] = builder_.fresh(tensor + "_float16");
    builder_.cast(fp16_names_.at(tensor), DType::float32, tensor);
    return fp16_names_.at(tensor);
  }

  /// A constant that is left only in FP16 gets its own name back.
  void finish() {
    builder_.finish();
    for (const auto& [name, fp16_name] : fp16_names_) {
      if (graph_.constant(fp16_name) && !graph_.constant(name)) rename(graph_, fp16_name, name);
    }
  }

 private:
  Graph& graph_;
  Builder builder_;
  NameSet pinned_;
  std::map<std::string, std::string> fp16_names_;
  std::map<std::string, std::string> fp32_names_;
};

}  // namespace

Tensor to_fp16(const Tensor& floats) {
  Tensor narrow(DType::float16, floats.shape());
  std::ranges::transform(floats.values<float>(), reinterpret_cast<hwy::float16_t*>(narrow.writable_bytes().data()),
                         [](float value) { return hwy::F16FromF32(value); });
  return narrow;
}

bool can_use_fp16(const Graph& graph, const Shapes& shapes, const Node& node) {
  const bool has_subgraph = std::ranges::any_of(
      node.attributes, [](const auto& attribute) { return std::holds_alternative<Opaque>(attribute.second); });
  const bool sets_type = node.is("EyeLike") || node.op.starts_with("Random");
  if (!node.domain.empty() || has_subgraph || sets_type || is_qdq(node) ||
      node.op.find("Sequence") != std::string::npos)
    return false;
  bool uses_floats = false;
  for (std::size_t index = 0; index < node.outputs.size(); ++index) {
    if (!holds_floats(shapes, node.outputs[index])) continue;
    if (!allows_fp16_output(node.op, graph.opset, index)) return false;
    uses_floats = true;
  }
  for (std::size_t index = 0; index < node.inputs.size(); ++index)
    uses_floats = uses_floats || narrows_input(graph, shapes, node, index);
  return uses_floats;
}

Graph narrowed_to_fp16(Graph graph, const Shapes& shapes, const NameSet& kept) {
  TensorVersions versions(graph);
  for (Node& node : graph.nodes) {
    const bool narrows = !kept.contains(node.name) && can_use_fp16(graph, shapes, node);
    for (std::size_t index = 0; index < node.inputs.size(); ++index) {
      std::string& input = node.inputs[index];
      input = narrows && narrows_input(graph, shapes, node, index) ? versions.in_fp16(input) : versions.in_fp32(input);
    }
    if (!narrows) continue;
    narrow_attributes(node);
    for (std::string& output : node.outputs) {
      if (holds_floats(shapes, output)) output = versions.made_in_fp16(output);
    }
  }
  versions.finish();
  return graph;
}

}  // namespace detquant
