#include <fmt/format.h>

#include "detquant/report.hpp"
#include "report/page.hpp"
#include "report/phrases.hpp"

namespace detquant {

std::string to_text(const DetectResult& result) {
  Page page;
  page.line("Detector", describe_head(result.head) + "; " + describe_choice(result.preprocess));
  if (result.head.names_source == "assumed") page.line("Classes", describe_names(result.head));
  page.line("Found", fmt::format("{} in {}", counted(result.detections, "object"), counted(result.images, "image")));
  std::vector<std::string> classes;
  for (const ClassCount& entry : result.classes) {
    const bool has_name = entry.name != fmt::to_string(entry.index);
    classes.push_back(fmt::format("{}{} ({})", has_name ? "" : "class ", entry.name, entry.detections));
  }
  page.list("", classes);
  page.line("Speed", fmt::format("{:.1f} frames per second, with reading and writing", result.fps));
  if (result.dropped > 0U)
    page.line("", fmt::format("{} dropped, to keep up with the source", counted(*result.dropped, "frame")));
  if (!result.output.empty()) page.line("Wrote", result.output.string());
  page.warnings(result.warnings);
  return page.text();
}

}  // namespace detquant
