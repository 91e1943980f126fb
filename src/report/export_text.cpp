#include "detquant/report.hpp"
#include "report/compiler_report.hpp"
#include "report/phrases.hpp"

namespace detquant {

std::string to_text(const ExportResult& result) {
  Page page;
  page.line("Detector", describe_head(result.head) + "; " + describe_choice(result.preprocess));
  add_ports(page, result.inputs, result.outputs);
  if (result.sparse_head) add_sparse_head(page);
  add_compiler_verdict(page, result.tensorrt, result.qnn);
  if (!result.output.empty()) page.line("Wrote", result.output.string());
  if (result.tensorrt) add_build(page, *result.tensorrt);
  page.warnings(result.warnings);
  return page.text();
}

}  // namespace detquant
