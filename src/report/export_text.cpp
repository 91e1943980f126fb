#include "detquant/report.hpp"
#include "report/page.hpp"
#include "report/phrases.hpp"

namespace detquant {

std::string to_text(const ExportResult& result) {
  Page page;
  page.line("Detector", describe_head(result.head) + "; " + describe_choice(result.preprocess));
  for (const Port& port : result.inputs) page.line("Input", describe_port(port));
  for (const Port& port : result.outputs) page.line("Output", describe_port(port));
  if (result.command) page.line("Checked", "against TensorRT's rules, but not run on TensorRT");
  if (!result.output.empty()) page.line("Wrote", result.output.string());
  if (result.command) page.line("Build", *result.command);
  if (result.command) page.line("", "TensorRT 11 takes its types from the model: leave out --int8 and --fp16 there");
  page.warnings(result.warnings);
  return page.text();
}

}  // namespace detquant
