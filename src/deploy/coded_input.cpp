#include "deploy/coded_input.hpp"

namespace detquant {

void code_input(Graph& graph, const ImageInput& input, DType dtype, Coding fallback) {
  const PixelFormat& format = input.format;
  if (format.dtype == dtype && format.coding) return;
  Builder builder(graph);
  const std::string inside = builder.fresh(input.name + "_inside");
  rename(graph, input.name, inside);
  Value& port = *std::ranges::find(graph.inputs, inside, &Value::name);
  port = {input.name, dtype, port.shape};

  const Links links(graph);
  const Coder coder(builder, dtype);
  const Node* rounding = links.sole_reader(inside);
  const std::optional<StatedCoding> stated = stated_coding(graph, rounding);
  const auto reads_as_stated = [&](const Node* reader) { return stated_coding(graph, reader) == stated; };
  if (size_of(format.dtype) == 1) {
    const Coding coding = unsigned_coding(format.coding.value_or(Coding{}), format.dtype);
    Coder(builder, format.dtype).quantize(coder.dequantize(input.name, coding), coding, inside);
  } else if (format.dtype != DType::float32) {
    builder.add("Cast", {coder.dequantize(input.name, fallback)}, {{"to", static_cast<std::int64_t>(format.dtype)}},
                inside);
  } else if (stated && stated->dtype == dtype &&
             std::ranges::all_of(links.readers(rounding->output()), reads_as_stated)) {
    const std::string codes = rounding->output();
    for (Node& node : graph.nodes) std::ranges::replace(node.inputs, codes, input.name);
  } else {
    coder.dequantize(input.name, stated ? stated->coding : fallback, inside);
  }
  builder.finish();
}

}  // namespace detquant
