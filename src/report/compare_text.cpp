#include <fmt/ranges.h>
#include <set>

#include "core/shell.hpp"
#include "detquant/report.hpp"
#include "report/compare_phrases.hpp"
#include "report/page.hpp"
#include "report/phrases.hpp"

namespace detquant {
namespace {

constexpr std::size_t findings_in_full = 3;  ///< Later ones are brief, to keep the summary on one screen.

void add_finding(Page& page, const Finding& finding, std::size_t rank) {
  page.paragraph(fmt::format("Finding {}", rank + 1), describe_finding(finding));
  page.paragraph("", as_sentence(finding.message));
  if (rank >= findings_in_full) return;
  page.paragraph("  evidence", as_sentence(finding.evidence));
  page.paragraph("  fix", as_sentence(finding.fix));
}

void add_saved_inputs(Page& page, const CompareResult& result) {
  const SavedInputs& saved = *result.saved_inputs;
  page.line("Wrote", fmt::format("{} and raw files, for {}. On the other machine, run one of:",
                                 saved.polygraphy.string(), counted(result.images, "image")));
  page.line("", fmt::format("polygraphy run MODEL.onnx --trt --fp16 --load-inputs {} --save-outputs outputs.json",
                            shell_word(saved.polygraphy.string())));
  page.line("", fmt::format("trtexec --loadEngine=MODEL.engine --loadInputs={} --exportOutput=outputs.json",
                            shell_word(saved.trtexec.front())));
}

}  // namespace

std::string as_sentence(std::string text) {
  if (!text.empty()) text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  return text + ".";
}

std::string describe_finding(const Finding& finding) {
  if (finding.source_tensor.empty()) return finding.cause;
  std::string text = fmt::format("{} at '{}'", finding.cause, finding.source_tensor);
  if (!finding.source_node.empty()) text += fmt::format(" (node {})", finding.source_node);
  if (finding.converted_tensor != finding.source_tensor)
    text += fmt::format(", converted as '{}'", finding.converted_tensor);
  return text;
}

std::vector<std::string> describe_figures(const CompareResult& result) {
  std::vector<std::string> lines;
  if (const auto& labelled = result.labelled) {
    lines.push_back(fmt::format(
        "mAP {:.2f} against the source's {:.2f} (95% interval of the difference {:.2f} to {:.2f})",
        labelled->converted_map, labelled->source_map, labelled->difference.low, labelled->difference.high));
  }
  if (result.agreement)
    lines.push_back(fmt::format("agreement {:.1f} on {}{}", *result.agreement, counted(result.images, "image"),
                                result.head ? "" : ", judged by the tensors"));
  if (result.keypoint_agreement)
    lines.push_back(fmt::format("key points: agreement {:.1f}", *result.keypoint_agreement));
  if (result.mask_agreement) lines.push_back(fmt::format("masks: agreement {:.1f}", *result.mask_agreement));
  if (const auto& changes = result.changes) {
    lines.push_back(fmt::format("of {} at conf {:.2g}: {} missed, {} moved, {} rescored, {} relabelled; {} extra",
                                counted(changes->reference, "detection"), result.conf, changes->missed, changes->moved,
                                changes->rescored, changes->relabelled, changes->extra));
  }
  return lines;
}

std::string to_text(const CompareResult& result) {
  Page page;
  if (!result.converted.empty()) page.paragraph("Verdict", as_sentence(result.verdict));
  for (const std::string& line : describe_figures(result)) page.line("", line);
  std::set<std::string> named;
  std::vector<std::string> float_nodes;
  for (std::size_t rank = 0; rank < result.findings.size(); ++rank) {
    add_finding(page, result.findings[rank], rank);
    std::ranges::copy_if(result.findings[rank].float_nodes, std::back_inserter(float_nodes),
                         [&](const std::string& node) { return named.insert(node).second; });
  }
  if (result.findings.size() > 1 && result.recovered)
    page.line("Together",
              fmt::format("with all of their tensors put back, {:.0f}% of the change goes", 100 * *result.recovered));
  page.string_list("To float", float_nodes);
  if (result.preprocess) page.line("Detector", describe_head(result.head) + "; " + describe_choice(*result.preprocess));
  if (!result.seen.empty()) page.paragraph("Seen", fmt::format("{}", fmt::join(result.seen, "; ")));
  if (!result.not_seen.empty()) page.paragraph("Not seen", fmt::format("{}", fmt::join(result.not_seen, "; ")));
  if (result.saved_inputs) add_saved_inputs(page, result);
  if (!result.report.empty()) page.line("Wrote", result.report.string());
  page.warnings(result.warnings);
  return page.text();
}

}  // namespace detquant
