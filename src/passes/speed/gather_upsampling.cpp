// x:uint8 -> Resize(nearest)   becomes   x -> channels last -> Gather(columns) -> Gather(rows) -> channels first
// ONNX Runtime resizes bytes one at a time, while a Gather copies whole pixels. It runs integer convolutions with
// channels last, so the two transposes cancel against its own. The input's size must be fixed.
#include "graph/edit.hpp"
#include "graph/permute.hpp"
#include "passes/speed/speed.hpp"
#include "runtime/trace.hpp"

namespace detquant {

void gather_upsampling(Graph& graph, const Shapes& shapes) {
  for (Value input : graph.inputs) {
    if (input.shape && !input.shape->empty()) input.shape->front() = {1};  // Any batch will do.
    if (!input.is_static()) return;
  }
  Builder builder(graph);
  for (const Node& node : graph.nodes) {
    const TensorType& source = shapes.at(node.inputs.empty() ? node.output() : node.inputs[0]);
    if (!node.is("Resize") || source.dtype != DType::uint8 || source.shape.size() != 4) continue;
    if (node.text("mode", "nearest") != "nearest" ||
        node.text("coordinate_transformation_mode", "") == "tf_crop_and_resize")
      continue;
    const auto is_fixed = [&](const std::string& input) { return input.empty() || graph.constant(input); };
    if (!std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_fixed)) continue;
    const Tensor places = trace_places(graph, node.inputs[0], source.shape, node.output());
    const Shape& shape = places.shape();
    if (shape[0] != source.shape[0] || shape[1] != source.shape[1]) continue;
    Ints rows;
    Ints columns;
    for (std::int64_t row = 0; row < shape[2]; ++row)
      rows.push_back(places.values<std::int32_t>()[row * shape[3]] / source.shape[3]);
    for (std::int64_t column = 0; column < shape[3]; ++column)
      columns.push_back(places.values<std::int32_t>()[column] % source.shape[3]);
    const std::string pixels = builder.transpose(node.inputs[0], to_channels_last);
    builder.transpose(builder.gather(builder.gather(pixels, 2, columns), 1, rows), to_channels_first, node.output());
  }
  builder.finish();
}

}  // namespace detquant
