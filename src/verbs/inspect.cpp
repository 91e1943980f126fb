#include "detquant/inspect.hpp"

#include "detector/anatomy.hpp"
#include "detector/choose_preprocess.hpp"
#include "formats/model_file.hpp"

namespace detquant {
namespace {

constexpr std::size_t trial_images = 32;

/// `converter` is the node at the model's edge, which says what 8-bit codes mean if it is a Q or a DQ.
Port describe_port(const Graph& graph, const Value& value, const Node* converter) {
  Port port{value.name, std::string(name_of(value.dtype))};
  for (const Dimension& dimension : value.shape.value_or(std::vector<Dimension>{})) {
    if (dimension.size >= 0) {
      port.shape.emplace_back(dimension.size);
    } else {
      port.shape.emplace_back(dimension.symbol.empty() ? "?" : dimension.symbol);
    }
  }
  if (size_of(value.dtype) == 1 && converter && converter->is_any({"QuantizeLinear", "DequantizeLinear"})) {
    port.scale = graph.scalar_input(*converter, 1);
    if (port.scale) port.zero_point = static_cast<int>(graph.scalar_input(*converter, 2).value_or(0));
  }
  return port;
}

}  // namespace

InspectResult inspect(const InspectOptions& options) {
  const Workers workers(options.run);
  const Graph graph = read_model(options.model);
  const Links links(graph);
  InspectResult result{.model = graph.label, .tail_nodes = find_anatomy(graph).tail_nodes};
  for (const Value& input : graph.inputs) {
    const auto& readers = links.readers(input.name);
    result.inputs.push_back(describe_port(graph, input, readers.empty() ? nullptr : readers.front()));
  }
  for (const Value& output : graph.outputs)
    result.outputs.push_back(describe_port(graph, output, links.producer(output.name)));

  std::optional<Detector> detector;
  try {
    detector = make_detector(graph, options.preprocess.size, result.warnings);
  } catch (const Error& error) {
    // What the file declares is worth showing even if we cannot run it.
    result.warnings.emplace_back(error.what());
    return result;
  }
  const ImageSet images = options.images.empty()
                              ? ImageSet{}
                              : draw_images(find_images(options.images), trial_images, workers, result.warnings);
  if (detector->head) result.head = detector->head->summary;
  result.preprocess = choose_preprocess(*detector, options.preprocess, images, workers, result.warnings);
  return result;
}

}  // namespace detquant
