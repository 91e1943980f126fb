#include "report/phrases.hpp"

#include <fmt/ranges.h>

#include "data/images/preprocess_text.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

std::string describe_port(const Port& port) {
  std::vector<std::string> dimensions;
  for (const auto& dimension : port.shape) {
    dimensions.push_back(std::visit([](const auto& value) { return fmt::to_string(value); }, dimension));
  }
  std::string text = fmt::format("{}: {} [{}]", port.name, port.dtype, fmt::join(dimensions, ", "));
  if (port.layout) text += " " + *port.layout;
  if (port.scale) text += fmt::format(", scale {:g}", *port.scale);
  if (port.zero_point) text += fmt::format(", zero point {}", *port.zero_point);
  if (port.source) text += ", from " + *port.source;
  if (!port.value.empty()) text += fmt::format(", set to {}", fmt::join(port.value, ", "));
  return text;
}

}  // namespace

std::string describe_head(const std::optional<HeadSummary>& head) {
  if (!head) return "unknown head";
  const char* inside = head->selection == "nms" ? ", NMS inside" : head->selection == "topk" ? ", TopK inside" : "";
  const std::string points = head->keypoints > 0 ? ", " + counted(head->keypoints, "key point") : "";
  return fmt::format("{}{} head, {}{}{}{}", head->guess.empty() ? "" : "perhaps ", head->title,
                     counted(head->classes, "class", "classes"), points, head->masks ? ", masks" : "", inside);
}

std::string describe_names(const HeadSummary& head) {
  if (head.names.empty()) return "not named; --names gives them names";
  std::vector<std::string> names = head.names;
  std::erase(names, "");
  if (head.names_source == "assumed") return "assumed to be COCO's, from their number; --names gives others";
  return fmt::format("{} (from the {})", first_few(names), head.names_source);
}

void add_ports(Page& page, const std::vector<Port>& inputs, const std::vector<Port>& outputs) {
  for (const Port& port : inputs) page.line("Input", describe_port(port));
  for (const Port& port : outputs) page.line("Output", describe_port(port));
}

void add_sparse_head(Page& page) {
  page.line("Head", "sparse: boxes are computed only at the cells that could pass --conf");
}

void add_parts(Page& page, const std::vector<ChainPart>& parts) {
  for (const ChainPart& part : parts) {
    page.line("Part", fmt::format("{}: {}", part.name, part.file.string()));
    for (const Port& port : part.inputs) page.line("", "  in   " + describe_port(port));
    for (const Port& port : part.outputs) page.line("", "  out  " + describe_port(port));
  }
}

std::string describe_choice(const PreprocessChoice& choice) {
  if (choice.source == "none") return choice.evidence;
  std::string origin = choice.evidence.empty() ? "from the " + choice.source : choice.evidence;
  if (choice.close_call && origin.find("close call") == std::string::npos) origin += "; a close call";
  return fmt::format("{} ({})", describe(choice.preprocess), origin);
}

}  // namespace detquant
