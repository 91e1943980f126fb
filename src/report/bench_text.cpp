#include <fmt/format.h>

#include "detquant/report.hpp"
#include "report/page.hpp"

namespace detquant {
namespace {

constexpr std::size_t most_operators_shown = 8;  ///< A few operators take nearly all the time.

std::vector<Page::Row> operator_rows(const std::vector<OperatorTime>& operators) {
  double total = 0;
  std::vector<OperatorTime> shown;
  for (const OperatorTime& time : operators) {
    total += time.ms;
    if (shown.size() < most_operators_shown) {
      shown.push_back(time);
    } else {
      shown.back() = {"the rest", shown.back().nodes + time.nodes, shown.back().ms + time.ms};
    }
  }
  std::vector<Page::Row> rows{{"operator", "nodes", "ms", "share"}};
  for (const OperatorTime& time : shown) {
    rows.push_back({time.op, std::to_string(time.nodes), fmt::format("{:.2f}", time.ms),
                    fmt::format("{:.0f}%", total > 0 ? 100 * time.ms / total : 0)});
  }
  return rows;
}

}  // namespace

std::string to_text(const BenchResult& result) {
  Page page;
  page.line("Runtime", fmt::format("{}, {}", result.runtime, counted(result.threads, "thread")));
  for (const ModelTime& time : result.models) {
    std::string text = fmt::format("{}: {:.2f} ms", time.model, time.ms);
    if (&time != &result.models.front()) text += fmt::format(", {:.2f}x as fast as the first", time.speedup);
    page.line("Model", text);
    if (!time.operators.empty()) page.table("", operator_rows(time.operators));
  }
  page.warnings(result.warnings);
  return page.text();
}

}  // namespace detquant
