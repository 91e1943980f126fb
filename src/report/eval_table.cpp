#include "report/eval_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace detquant {

double accuracy_of(const ModelScore& score) {
  return score.coco ? score.coco->map.value_or(0) : score.agreement.value_or(0);
}

std::vector<Page::Row> model_table(const EvalResult& result) {
  using Score = const ModelScore&;
  const ModelScore& first = result.models.front();
  const auto figure = [](const std::optional<double>& value) { return value ? fmt::format("{:.2f}", *value) : ""; };
  const auto task = [&](const std::optional<TaskScore>& own) {
    return own ? figure(own->map ? own->map : own->agreement) : "";
  };
  const std::pair<const char*, std::function<std::string(Score)>> columns[] = {
      {"model", [](Score one) { return one.model; }},
      {"MB", [](Score one) { return fmt::format("{:.2f}", static_cast<double>(one.bytes) / 1e6); }},
      {"ms", [](Score one) { return one.ms ? fmt::format("{:.1f}", *one.ms) : ""; }},
      {"speed", [&](Score one) { return one.ms && first.ms ? fmt::format("{:.2f}x", *first.ms / *one.ms) : ""; }},
      {first.coco ? "mAP" : "agreement", [&](Score one) { return figure(accuracy_of(one)); }},
      {"change (95% interval)",
       [](Score one) {
         const auto& change = one.difference;
         return change ? fmt::format("{:+.2f} ({:+.2f} to {:+.2f})", change->value, change->low, change->high) : "";
       }},
      {"mAP50", [&](Score one) { return one.coco ? figure(one.coco->map50) : ""; }},
      {"key points", [&](Score one) { return task(one.keypoints); }},
      {"masks", [&](Score one) { return task(one.masks); }}};
  std::vector<Page::Row> rows(1 + result.models.size());
  for (const auto& [title, cell_of] : columns) {
    if (std::ranges::all_of(result.models, &std::string::empty, cell_of)) continue;
    rows.front().emplace_back(title);
    for (std::size_t index = 0; index < result.models.size(); ++index)
      rows[1 + index].push_back(cell_of(result.models[index]));
  }
  return rows;
}

}  // namespace detquant
