#include "report/json.hpp"
#include "report/page.hpp"
#include "report/phrases.hpp"

namespace detquant {

std::string to_text(const SliceResult& result) {
  Page page;
  add_parts(page, result.parts);
  if (result.parts.empty()) add_ports(page, result.inputs, result.outputs);
  if (!result.output.empty()) page.line("Wrote", result.output.string());
  page.warnings(result.warnings);
  return page.text();
}

std::string to_json(const SliceResult& result) {
  return written({{"output", json_of(result.output)},
                  {"inputs", list_of(result.inputs)},
                  {"outputs", list_of(result.outputs)},
                  {"parts", list_of(result.parts)},
                  {"warnings", result.warnings}});
}

}  // namespace detquant
