// Declares the lowest opset in which every node means what it does now, since devices run old runtimes.
#include "formats/onnx/onnx.hpp"
#include "graph/edit.hpp"
#include "passes/normalise/normalise.hpp"

namespace detquant {
namespace {

/// The newest opset whose changes the list below has been checked against.
constexpr std::int64_t newest_reviewed = 25;

/// Since opset 13 these gained only types, attributes or inputs, which ONNX's checker notices. Any other operator holds
/// the graph at the opset of its last change.
bool keeps_its_meaning(const Node& node) {
  if (node.is("Resize")) return node.text("coordinate_transformation_mode", "") != "half_pixel_symmetric";
  if (node.is("Pad")) return node.text("mode", "") != "wrap";
  if (node.is_any({"MaxPool", "AveragePool"})) return node.integer("ceil_mode", 0) == 0;
  if (node.op.starts_with("Reduce")) return true;
  // clang-format off
  return node.is_any({
      "Add", "Sub", "Mul", "Div", "Pow", "Relu", "LeakyRelu", "PRelu", "Elu", "HardSigmoid", "Softplus", "Conv",
      "ConvTranspose", "GlobalAveragePool", "GlobalMaxPool", "BatchNormalization", "InstanceNormalization", "Reshape",
      "Transpose", "Flatten", "Squeeze", "Unsqueeze", "Split", "Identity", "Cast", "Shape", "Size", "ConstantOfShape",
      "Where", "Equal", "LessOrEqual", "GreaterOrEqual", "TopK", "CumSum", "ScatterND", "ScatterElements", "Round",
      "Sin", "Cos"});
  // clang-format on
}

void drop_if(Node& node, const char* key, const auto& default_value) {
  if (node.attribute(key, default_value) == default_value) node.attributes.erase(key);
}

/// Writes the node as opset 13 would, where it uses nothing newer.
void use_old_form(Graph& graph, Builder& builder, const Shapes& shapes, Node& node, std::int64_t opset) {
  for (const char* key : {"allowzero", "antialias", "training_mode", "noop_with_empty_axes"})
    drop_if(node, key, std::int64_t{0});
  drop_if(node, "keep_aspect_ratio_policy", std::string("stretch"));
  drop_if(node, "reduction", std::string("none"));
  if (node.is("Cast")) drop_if(node, "saturate", std::int64_t{1});
  if (node.is("Shape")) drop_if(node, "start", std::int64_t{0});
  if (node.is("AveragePool")) drop_if(node, "dilations", Ints{1, 1});
  const Tensor* second = graph.constant_input(node, 1);
  if (node.is("Reshape") && second && std::ranges::count(second->integers(), 0) == 0)
    node.attributes.erase("allowzero");
  if (opset >= 18) return;
  if (node.op.starts_with("Reduce") && !node.is("ReduceSum") && second) {
    node.attributes["axes"] = second->integers();
    node.inputs.resize(1);
  }
  const auto is_known = [&](const std::string& name) { return shapes.contains(name); };
  if (node.is("Split") && node.attributes.contains("num_outputs") && std::ranges::all_of(node.outputs, is_known)) {
    Ints sizes;
    for (const std::string& output : node.outputs) {
      const Shape& shape = shapes.at(output).shape;
      sizes.push_back(shape[node.axis(0, shape.size())]);
    }
    node.inputs = {node.inputs[0], builder.integers(sizes)};
    node.attributes.erase("num_outputs");
  }
}

}  // namespace

void lower_opset(Graph& graph) {
  std::erase_if(graph.other_opsets, [&](const auto& opset) {
    const auto may_use_it = [&](const Node& node) {
      return node.domain == opset.first || node.is_any({"If", "Loop", "Scan"});
    };
    return std::ranges::none_of(graph.nodes, may_use_it);
  });
  std::int64_t floor = lowest_opset;
  for (const Node& node : graph.nodes) {
    if (node.is_any({"If", "Loop", "Scan"})) return;  // Their subgraphs are opaque to us.
    if (!node.domain.empty()) continue;
    const std::int64_t change = last_change(node.op, graph.opset).value_or(graph.opset);
    if (change > newest_reviewed || !keeps_its_meaning(node)) floor = std::max(floor, change);
  }
  if (floor >= graph.opset) return;
  const Shapes shapes = infer_static_shapes(graph);
  for (std::int64_t opset = floor; opset < graph.opset; ++opset) {
    Graph lowered = graph;
    lowered.opset = opset;
    Builder builder(lowered);
    for (Node& node : lowered.nodes) {
      if (node.domain.empty()) use_old_form(lowered, builder, shapes, node, opset);
    }
    builder.finish();
    if (conforms(lowered)) {
      graph = std::move(lowered);
      return;
    }
  }
}

}  // namespace detquant
