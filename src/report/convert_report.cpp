#include <fmt/format.h>

#include "report/json.hpp"
#include "report/page.hpp"
#include "report/phrases.hpp"

namespace detquant {

Json json_of(const ConvertCheck& check) {
  return {{"difference", check.difference},
          {"limit", check.limit},
          {"agreement", json_of(check.agreement)},
          {"runtime", check.runtime},
          {"source_runtime", check.source_runtime}};
}

std::string to_text(const ConvertResult& result) {
  Page page;
  add_ports(page, result.inputs, result.outputs);
  if (const auto& check = result.check) {
    page.line("Check",
              fmt::format("{}: on {} it differs by {:.3f}% from its source on {}; rounding explains up to {:.1f}%",
                          result.passed ? "passed" : "FAILED", check->runtime, 100 * check->difference,
                          check->source_runtime, 100 * check->limit));
    if (check->agreement) page.line("", fmt::format("their detections agree at {:.1f} of 100", *check->agreement));
  }
  if (!result.output.empty()) page.line("Wrote", result.output.string());
  page.warnings(result.warnings);
  if (!result.passed) page.line("FAILED", result.verdict);
  return page.text();
}

std::string to_json(const ConvertResult& result) {
  return written({{"output", json_of(result.output)},
                  {"inputs", list_of(result.inputs)},
                  {"outputs", list_of(result.outputs)},
                  {"check", json_of(result.check)},
                  {"passed", result.passed},
                  {"verdict", result.verdict},
                  {"warnings", result.warnings}});
}

}  // namespace detquant
