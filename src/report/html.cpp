#include "report/html.hpp"

#include <fmt/ranges.h>
#include <sstream>

#include "detquant/report.hpp"
#include "report/compare_phrases.hpp"
#include "report/eval_table.hpp"
#include "report/phrases.hpp"
#include "report/svg.hpp"

namespace detquant {
namespace {

constexpr std::size_t histograms_shown = 3;  ///< As many findings as the text summary gives in full.

/// Styles are inline and the policy forbids all else, so the page loads nothing and runs no script.
constexpr std::string_view page_start = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<style>
:root { color-scheme: light dark }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
</style>
)";

/// Nested in one class, so that they change nothing else in a notebook.
constexpr std::string_view styles = R"(<style>.detquant {
--bad: #d63b3b; --good: #23935a; --blue: #4a86d8; --faint: #8884; overflow-wrap: anywhere; max-width: 60rem;
h1 { font-size: 1.4rem; margin: 0 0 .4rem }
h2 { font-size: 1.15rem; margin: 2rem 0 .5rem }
h3 { font-size: 1rem; margin: 0 }
section { border-left: 5px solid var(--bad); background: #8881; padding: .8rem 1rem; margin: 1rem 0 }
section.passed { border-color: var(--good) }
p, ul { margin: .4rem 0 }
pre { white-space: pre-wrap; font-size: .85rem }
.note, figcaption { opacity: .75; font-size: .9rem }
svg { width: 100%; display: block }
.wide { overflow-x: auto }
.chart { overflow: visible }
table { border-collapse: collapse; white-space: nowrap; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .7rem; text-align: right; border-bottom: 1px solid var(--faint) }
th:first-child, td:first-child { text-align: left; padding-left: 0; white-space: normal; min-width: 7rem }
.chart text { font-size: 13px; fill: currentColor }
@media (max-width: 36rem) { .chart text { font-size: 24px } table { font-size: .8rem } th, td { padding: .25rem } }
.grid { stroke: var(--faint) }
.own { fill: var(--blue) }
.culprit { fill: var(--bad) }
.kept { fill: var(--good) }
.range { fill: var(--good); opacity: .18 }
.total { fill: none; stroke: #e69420; stroke-width: 1.5 }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(16rem, 1fr)); gap: .6rem; margin-bottom: 1rem }
figure { margin: 0 }
.boxes rect { fill: none; stroke: currentColor }
.boxes text { fill: currentColor; stroke: #000; paint-order: stroke; font-weight: 600 }
}</style>
)";

std::string html_element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>\n", tag, html_text(text));
}

std::string html_entry(std::string_view title, std::string_view text) {
  return text.empty() ? "" : fmt::format("<p><b>{}</b> {}</p>\n", title, html_text(text));
}

std::string html_entry(std::string_view title, const std::vector<std::string>& items, std::string_view between) {
  return html_entry(title, fmt::format("{}", fmt::join(items, between)));
}

std::string html_note(std::string_view text) { return fmt::format("<p class=\"note\">{}</p>\n", text); }

std::string verdict_section(const CompareResult& result) {
  std::string html = html_element("h1", as_sentence(result.verdict)) + html_entry("Source", result.source) +
                     html_entry("Converted", result.converted) + "<ul>\n";
  for (const std::string& line : describe_figures(result)) html += html_element("li", line);
  return fmt::format("<section class=\"{}\">\n{}</ul>\n</section>\n", result.passed ? "passed" : "failed", html);
}

std::string finding_section(const Finding& finding, std::size_t rank) {
  std::string html =
      html_element("h3", fmt::format("{}. {}", rank + 1, describe_finding(finding))) +
      html_element("p", as_sentence(finding.message)) + html_entry("Evidence", as_sentence(finding.evidence)) +
      html_entry("Fix", as_sentence(finding.fix)) + html_entry("Nodes to float", finding.float_nodes, ", ");
  if (finding.histogram && rank < histograms_shown) {
    html += histogram_chart(*finding.histogram);
    html += html_note(
        finding.histogram->range
            ? "The source's values in this tensor. Green is what the converted model can hold, and red what it cannot."
            : "The source's values in this tensor.");
  }
  return "<section>\n" + html + "</section>\n";
}

std::string html_table(const std::vector<Page::Row>& rows) {
  std::string html;
  for (const Page::Row& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) html += html_element(&row == &rows.front() ? "th" : "td", cell);
  }
  return "<div class=\"wide\"><table>" + html + "</table></div>\n";
}

std::string styled(const std::string& html) {
  return fmt::format("<div class=\"detquant\">{}{}</div>\n", styles, html);
}

std::string page_of(const std::string& title, const std::string& html) {
  return std::string(page_start) + html_element("title", "detquant: " + title) + html + "</html>\n";
}

std::string quantize_sections(const QuantizeResult& result) {
  std::string html = "<pre>";
  std::istringstream lines(to_text(result));
  for (std::string line; std::getline(lines, line);) html += html_text(line) + "\n";
  html += "</pre>\n";
  if (!result.training) return html;
  return html + "<h2>Training</h2>\n" + training_chart(*result.training) +
         html_note(
             "The error in the detections on images that the training never saw, as a share of the untrained model's. "
             "The green step was kept.");
}

std::string compare_sections(const CompareResult& result, const std::vector<ShownImage>& images,
                             const QuantizeResult* quantized) {
  std::string html = verdict_section(result) + (quantized != nullptr ? quantize_sections(*quantized) : "");
  if (result.layers.size() > 1) {
    html += "<h2>Error along the layers</h2>\n" + layers_chart(result.layers, result.findings);
    html += html_note(
        "Bars are the error that a layer makes from the source's inputs, in red for a finding. The line adds what it "
        "inherits. Point at a bar for its name.");
  }
  if (!result.findings.empty()) html += "<h2>Findings</h2>\n";
  for (std::size_t rank = 0; rank < result.findings.size(); ++rank)
    html += finding_section(result.findings[rank], rank);
  if (!images.empty()) html += "<h2>The images that differ most</h2>\n";
  for (std::size_t index = 0; index < images.size(); ++index) html += side_by_side(images[index], result, index);
  html += "<h2>What was compared</h2>\n";
  if (result.preprocess)
    html += html_entry("Detector", describe_head(result.head) + "; " + describe_choice(*result.preprocess));
  html += html_entry("Seen", result.seen, "; ") + html_entry("Not seen", result.not_seen, "; ");
  for (const std::string& warning : result.warnings) html += html_entry("Warning", warning);
  return html;
}

}  // namespace

std::string to_html(const CompareResult& result, const std::vector<ShownImage>& images,
                    const QuantizeResult* quantized) {
  return page_of(result.converted, styled(compare_sections(result, images, quantized)));
}

std::string to_html(const CompareResult& result) { return styled(compare_sections(result, {}, nullptr)); }
std::string to_html(const QuantizeResult& result) { return styled(quantize_sections(result)); }

std::string to_html(const EvalResult& result) {
  if (result.models.empty()) return {};
  const ModelScore& first = result.models.front();
  std::vector<Page::Row> rows = model_table(result);
  for (std::size_t number = 1; first.ms && number < rows.size(); ++number)
    rows[number].front().insert(0, fmt::format("{}. ", number));
  std::string html =
      html_element("h1", fmt::format("{} on {}", first.coco ? "mAP" : "Agreement", counted(result.images, "image"))) +
      html_table(rows);
  if (first.ms) {
    html += "<h2>Accuracy against time</h2>\n" + tradeoff_chart(result.models);
    html +=
        html_note(fmt::format("Higher and further left is better. Times are for one thread of this CPU.{}",
                              first.coco ? " A line is the 95% interval of the difference from the first model." : ""));
  }
  for (const std::string& warning : result.warnings) html += html_entry("Warning", warning);
  return styled(html);
}

std::string to_page(const EvalResult& result) { return page_of(result.models.front().model, to_html(result)); }

}  // namespace detquant
