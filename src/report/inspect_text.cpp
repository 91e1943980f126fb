#include <fmt/ranges.h>

#include "core/shell.hpp"
#include "detquant/report.hpp"
#include "report/page.hpp"
#include "report/phrases.hpp"

namespace detquant {
namespace {

void add_head(Page& page, const HeadSummary& head) {
  std::vector<std::string> facts;
  if (head.boxes) facts.push_back(fmt::format("{} in {}", *head.boxes, head.normalised == true ? "0..1" : "pixels"));
  if (!head.boxes) facts.emplace_back("not decoded");
  if (!head.strides.empty()) facts.push_back(fmt::format("strides {:g}", fmt::join(head.strides, ", ")));
  if (!head.anchors.empty()) facts.push_back(fmt::format("anchors {}", head.anchors));
  page.line("Boxes", fmt::to_string(fmt::join(facts, "; ")));
  page.line("Classes", describe_names(head));
}

void add_cuts(Page& page, const std::vector<Cut>& cuts) {
  page.line("Cuts", cuts.empty() ? "it has no narrow place"
                                 : "the work before and after, the values that cross, and what to give slice:");
  for (const Cut& cut : cuts) {
    std::vector<std::string> words;
    std::ranges::transform(cut.tensors, std::back_inserter(words), shell_word);
    page.line("", fmt::format("{:3.0f}% {:3.0f}% {:9}  --at {}", 100 * cut.share_before, 100 * (1 - cut.share_before),
                              cut.elements, fmt::join(words, " ")));
  }
}

}  // namespace

std::string to_text(const InspectResult& result) {
  Page page;
  page.line("Model", result.model);
  add_ports(page, result.inputs, result.outputs);
  add_parts(page, result.parts);
  page.line("Detector",
            describe_head(result.head) + (result.preprocess ? "; " + describe_choice(*result.preprocess) : ""));
  if (result.head) add_head(page, *result.head);
  if (result.integer_layers)
    page.line("Layers", fmt::format("{} of {} run as integers on ONNX Runtime", *result.integer_layers, result.layers));
  page.line("Decode", counted(result.tail_nodes.size(), "node") + " after the last learned layers");
  page.string_list("", result.tail_nodes);
  if (result.cuts) add_cuts(page, *result.cuts);
  if (!result.saved.empty()) page.line("Wrote", result.saved.string());
  page.warnings(result.warnings);
  return page.text();
}

}  // namespace detquant
