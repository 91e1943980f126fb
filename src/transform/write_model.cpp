#include "transform/write_model.hpp"

#include "formats/model_file.hpp"
#include "formats/onnx.hpp"
#include "graph/operators.hpp"
#include "runtime/trace.hpp"
#include "transform/normalise.hpp"
#include "transform/rewrites.hpp"

namespace detquant {

Graph suited_to_tflite(Graph graph, const Tensors& inputs) {
  graph = spell_out(std::move(graph));
  drop_dynamic_quantization(graph);
  fold_constants(graph);
  drop_identities(graph);
  fold_padding(graph);
  unify_hard_swish(graph);
  fold_affine(graph);
  Shapes shapes;
  for (const auto rewrite : {fold_focus, gather_shuffles, dissolve_shuffles}) {
    const auto is_traced = [&](const Node& node) {
      return std::ranges::all_of(node.reads(), [&](const std::string& name) { return shapes.contains(name); });
    };
    if (!std::ranges::all_of(graph.nodes, is_traced)) shapes = trace_shapes(graph, inputs);
    rewrite(graph, shapes);
  }
  return graph;
}

std::string convert_to_tflite(const Graph& graph, const Tensors& inputs, Warnings& warnings) {
  if (std::ranges::any_of(graph.nodes, [](const Node& node) { return node.is("DynamicQuantizeLinear"); })) {
    warnings.push_back(fmt::format(
        "{}: it is quantized dynamically, which becomes float in TFLite. `quantize --target litert` makes it integer",
        graph.label));
  }
  return trace_to_tflite(suited_to_tflite(graph, inputs), inputs, warnings);
}

std::string write_model(const Graph& graph, const std::filesystem::path& output, const Tensors& inputs,
                        Warnings& warnings) {
  return names_tflite(output) ? convert_to_tflite(graph, inputs, warnings) : write_onnx(graph);
}

}  // namespace detquant
