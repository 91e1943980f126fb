#include "detquant/report.hpp"
#include "report/page.hpp"
#include "report/phrases.hpp"

namespace detquant {

std::string to_text(const ExportResult& result) {
  Page page;
  page.line("Detector", describe_head(result.head) + "; " + describe_choice(result.preprocess));
  add_ports(page, result.inputs, result.outputs);
  if (result.command) page.line("Checked", "against TensorRT's rules, but not run on TensorRT");
  if (!result.output.empty()) page.line("Wrote", result.output.string());
  if (result.command) add_trtexec_command(page, *result.command);
  page.warnings(result.warnings);
  return page.text();
}

}  // namespace detquant
