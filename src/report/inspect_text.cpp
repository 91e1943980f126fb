#include <fmt/ranges.h>

#include "detquant/report.hpp"
#include "report/page.hpp"
#include "report/phrases.hpp"

namespace detquant {
namespace {

std::string describe_port(const Port& port) {
  std::vector<std::string> dimensions;
  for (const auto& dimension : port.shape) {
    dimensions.push_back(std::visit([](const auto& value) { return fmt::to_string(value); }, dimension));
  }
  std::string text = fmt::format("{}: {} [{}]", port.name, port.dtype, fmt::join(dimensions, ", "));
  if (port.scale) text += fmt::format(", scale {:g}", *port.scale);
  if (port.zero_point) text += fmt::format(", zero point {}", *port.zero_point);
  return text;
}

}  // namespace

std::string to_text(const InspectResult& result) {
  Page page;
  page.line("Model", result.model);
  for (const Port& port : result.inputs) page.line("Input", describe_port(port));
  for (const Port& port : result.outputs) page.line("Output", describe_port(port));
  page.line("Detector",
            describe_head(result.head) + (result.preprocess ? "; " + describe_choice(*result.preprocess) : ""));
  page.line("Decode", counted(result.tail_nodes.size(), "node") + " after the last learned layers");
  page.list("", result.tail_nodes);
  page.warnings(result.warnings);
  return page.text();
}

}  // namespace detquant
