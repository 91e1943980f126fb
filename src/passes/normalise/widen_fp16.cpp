// x:f16 -> nodes:f16 -> y:f16   becomes   x:f16 -> Cast -> nodes:f32 -> Cast -> y:f16
#include "graph/edit.hpp"
#include "passes/normalise/normalise.hpp"
#include "passes/storage/fp16.hpp"

namespace detquant {
namespace {

void widen(Tensor& tensor) {
  if (tensor.dtype() == DType::float16) tensor = Tensor(tensor.shape(), tensor.floats());
}

}  // namespace

void widen_fp16(Graph& graph) {
  for (auto& [name, tensor] : graph.constants) widen(tensor);
  for (Node& node : graph.nodes) {
    if (casts_to_fp16(node)) node.attributes = {{"to", static_cast<std::int64_t>(DType::float32)}};
    for (auto& [key, value] : node.attributes) {
      if (auto* tensor = std::get_if<Tensor>(&value)) widen(*tensor);
    }
  }
  Builder builder(graph);
  const auto rename_inside = [&](const std::string& name) {
    std::string wide = builder.fresh(name + "_float32");
    for (Node& node : graph.nodes) {
      std::ranges::replace(node.inputs, name, wide);
      std::ranges::replace(node.outputs, name, wide);
    }
    return wide;
  };
  for (const Value& input : graph.inputs) {
    if (input.dtype == DType::float16) builder.cast(input.name, DType::float32, rename_inside(input.name));
  }
  for (const Value& output : graph.outputs) {
    if (output.dtype == DType::float16) builder.cast(rename_inside(output.name), DType::float16, output.name);
  }
  builder.finish();
}

}  // namespace detquant
