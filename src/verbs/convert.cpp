#include "detquant/convert.hpp"

#include "core/files.hpp"
#include "diagnose/ports.hpp"
#include "formats/model_file.hpp"
#include "formats/onnx.hpp"
#include "verbs/checks.hpp"

namespace detquant {

ConvertResult convert(const ConvertOptions& options) {
  const Graph graph = read_model(options.model);
  check_output(options.output, {options.model.path, options.model.weights});
  ConvertResult result{.output = options.output,
                       .model = write_onnx(graph),
                       .inputs = describe_ports(graph, graph.inputs, nullptr),
                       .outputs = describe_ports(graph, graph.outputs, nullptr)};
  if (!result.output.empty()) write_file(result.output, result.model);
  return result;
}

}  // namespace detquant
