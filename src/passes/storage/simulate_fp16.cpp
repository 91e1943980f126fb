// node:f16 -> y:f16   becomes   node:f32 -> Cast to f16 -> Cast to f32 -> y:f32
#include <utility>

#include "formats/onnx/onnx.hpp"
#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "passes/normalise/normalise.hpp"
#include "passes/storage/fp16.hpp"
#include "runtime/onnxruntime_providers.hpp"

namespace detquant {

Graph with_real_rounding(Graph graph) {
  if (!has_fp16(graph)) return graph;
  const std::map<std::string, DType> types = infer_types(graph);
  // By node, since widening renames the outputs of the graph.
  std::set<std::pair<std::string, std::size_t>> fp16_outputs;
  for (const Node& node : graph.nodes) {
    if (rearranges(node) || node.is_any({"Concat", "MaxPool", "Relu"})) continue;
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      const auto type = types.find(node.outputs[index]);
      if (type != types.end() && type->second == DType::float16) fp16_outputs.emplace(node.name, index);
    }
  }
  widen_fp16(graph);
  Builder builder(graph);
  for (Node& node : graph.nodes) {
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      if (!fp16_outputs.contains({node.name, index})) continue;
      std::string& output = node.outputs[index];
      const std::string rounded = std::exchange(output, builder.fresh(output + "_unrounded"));
      builder.cast(builder.cast(output, DType::float16), DType::float32, rounded);
    }
  }
  builder.finish();
  return graph;
}

Graph for_accuracy(Graph graph, const Engine& engine) {
  if (engine.runtime != Runtime::ort || !is_cpu_provider(engine.provider)) return graph;
  return with_real_rounding(std::move(graph));
}

}  // namespace detquant
