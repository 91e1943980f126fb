#include "diagnose/inspect/ports.hpp"

#include "data/text.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

/// Convolutions make NCHW, and of the nodes after them only a Transpose or a Reshape changes that.
std::optional<std::string> output_layout(const Links& links, const std::string& tensor) {
  const Node* node = links.producer(tensor);
  if (!node || node->inputs.empty() || node->is("Reshape")) return std::nullopt;
  if (node->op.find("Conv") != std::string::npos) return "NCHW";
  const std::optional<std::string> before = output_layout(links, node->inputs[0]);
  if (!node->is("Transpose")) return before;
  return before == "NCHW" && node->attribute("perm", Ints{}) == Ints{0, 2, 3, 1} ? std::optional("NHWC") : std::nullopt;
}

std::vector<double> numbers_in(const Tensor& tensor) {
  const std::vector<float> all = tensor.floats();
  const bool alike = std::ranges::adjacent_find(all, std::not_equal_to<>()) == all.end();
  std::vector<double> numbers;
  // By way of the shortest digits, or 0.65 would show as 0.6499999761581421.
  for (const float number : std::span(all).first(alike ? std::min<std::size_t>(1, all.size()) : all.size()))
    numbers.push_back(parse_number(fmt::to_string(number)).value_or(number));
  return numbers;
}

}  // namespace

std::vector<Port> describe_ports(const Graph& graph, const std::vector<Value>& values, const ImageInput* input) {
  const Links links(graph);
  std::vector<Port> ports;
  for (const Value& value : values) {
    Port& port = ports.emplace_back(Port{value.name, std::string(name_of(value.dtype))});
    for (const Dimension& dimension : value.shape.value_or(std::vector<Dimension>{})) {
      if (dimension.size >= 0) {
        port.shape.emplace_back(dimension.size);
      } else {
        port.shape.emplace_back(dimension.symbol.empty() ? "?" : dimension.symbol);
      }
    }
    if (const auto qparams = edge_qparams(graph, links, value))
      std::tie(port.scale, port.zero_point) = std::pair(qparams->scale, qparams->zero_point);
    if (port.shape.size() == 4) port.layout = output_layout(links, value.name);
    if (arrives_channels_last(links, value.name) && !links.producer(value.name)) port.layout = "NHWC";
    for (const Slot& slot : input ? input->slots() : std::vector<Slot>{}) {
      if (slot.name == value.name && slot.takes_pixels()) port.layout = slot.format.channels_last ? "NHWC" : "NCHW";
    }
    if (input && input->is_constant(value.name)) port.value = numbers_in(input->extras.at(value.name));
  }
  return ports;
}

std::vector<ChainPart> describe_parts(const Chain& chain) {
  std::vector<ChainPart> parts;
  for (const auto& [name, file, graph, bytes, sources] : chain.parts) {
    parts.push_back(
        {name, file, describe_ports(graph, graph.inputs, nullptr), describe_ports(graph, graph.outputs, nullptr)});
    for (Port& input : parts.back().inputs) {
      if (sources.contains(input.name)) input.source = sources.at(input.name).text();
    }
  }
  return parts;
}

}  // namespace detquant
