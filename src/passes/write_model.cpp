#include "passes/write_model.hpp"

#include "formats/model_file.hpp"
#include "formats/onnx/onnx.hpp"
#include "passes/normalise/normalise.hpp"
#include "passes/passes.hpp"
#include "passes/speed/speed.hpp"
#include "passes/storage/storage.hpp"
#include "runtime/trace.hpp"

namespace detquant {

Graph suited_to_tflite(Graph graph, const Tensors& inputs) {
  graph = spell_out(std::move(graph));
  run_passes(graph,
             {drop_dynamic_quantization, fold_constants, drop_identities, fold_padding, unify_hard_swish, fold_affine,
              widen_conv1d, fold_focus, gather_shuffles, dissolve_shuffles, spell_grid_sample, spell_layer_norm},
             inputs);
  return graph;
}

Graph suited_to(const Engine& engine, Graph graph, const Tensors& inputs) {
  if (engine.runtime != Runtime::litert || engine.file || engine.stages) return graph;
  return suited_to_tflite(std::move(graph), inputs);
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
