#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "detquant/report.hpp"
#include "report/coco_figures.hpp"
#include "report/eval_table.hpp"
#include "report/page.hpp"
#include "report/phrases.hpp"

namespace detquant {
namespace {

std::string describe_figures(const CocoFigures& figures, std::span<const FigureName> names) {
  std::vector<std::string> parts;
  for (const FigureName& name : names) {
    const std::optional<double>& value = figures.*name.member;
    parts.push_back(fmt::format("{} {}", name.title, value ? fmt::format("{:.2f}", *value) : "-"));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

void add_task(Page& page, const char* title, const std::optional<TaskScore>& score) {
  if (score && score->agreement) page.line(title, fmt::format("agreement {:.1f}", *score->agreement));
  if (!score || !score->map) return;
  page.line(title, fmt::format("mAP {:.2f}, mAP50 {:.2f}", *score->map, score->map50.value_or(0)));
  if (const auto& change = score->difference)
    page.line("",
              fmt::format("{:+.2f} mAP (95% interval {:+.2f} to {:+.2f})", change->value, change->low, change->high));
}

void add_model(Page& page, const ModelScore& score, const ModelScore& first) {
  page.line("Model", score.model);
  page.line("", describe_choice(score.preprocess));
  if (score.coco) {
    page.line("Precision", describe_figures(*score.coco, std::span(coco_figure_names).first<6>()));
    page.line("Recall", describe_figures(*score.coco, std::span(coco_figure_names).last<6>()));
  }
  if (const auto& change = score.difference) {
    page.line("Difference", fmt::format("{:+.2f} mAP against {} (95% interval {:+.2f} to {:+.2f})", change->value,
                                        first.model, change->low, change->high));
    if (change->low <= 0 && change->high >= 0) page.line("", "the interval includes 0, so this may be noise");
  }
  if (score.agreement) page.line("Agreement", fmt::format("{:.1f} with {}", *score.agreement, first.model));
  add_task(page, "Key points", score.keypoints);
  add_task(page, "Masks", score.masks);
}

/// One entry a class, with every model's mAP, set in columns so that COCO's 80 fit on a screen.
void add_classes(Page& page, const std::vector<ModelScore>& models) {
  std::vector<std::string> names;
  std::vector<std::string> figures;
  for (const ClassScore& entry : models.front().classes) {
    const std::string name = entry.name.empty() ? fmt::format("class {}", entry.index) : printable(entry.name);
    names.push_back(fmt::format("{} ({})", name, entry.objects));
    std::string& text = figures.emplace_back();
    for (const ModelScore& model : models) {
      const auto same = std::ranges::find(model.classes, entry.index, &ClassScore::index);
      text += same == model.classes.end() ? fmt::format("{:>6}", "-") : fmt::format("{:6.1f}", same->map);
    }
  }
  if (names.empty()) return;
  constexpr std::size_t room = 108;         // 120 columns, less the labels and a margin.
  constexpr std::string_view gap = "    ";  // Wider than the gaps within an entry.
  const std::size_t name_width = std::ranges::max(names, {}, &std::string::size).size();
  const std::size_t columns = std::max<std::size_t>(1, room / (name_width + figures.front().size() + gap.size()));
  const std::size_t rows = (names.size() + columns - 1) / columns;
  page.line("Classes", models.size() == 1 ? "name (objects), mAP" : "name (objects), each model's mAP");
  for (std::size_t row = 0; row < rows; ++row) {
    std::vector<std::string> cells;
    for (std::size_t index = row; index < names.size(); index += rows) {
      cells.push_back(fmt::format("{:{}}{}", names[index], name_width, figures[index]));
    }
    page.line("", fmt::format("{}", fmt::join(cells, gap)));
  }
}

}  // namespace

std::string to_text(const EvalResult& result) {
  Page page;
  if (!result.models.empty()) add_classes(page, result.models);
  const bool labelled = !result.models.empty() && result.models.front().coco;
  page.line("Images", fmt::format("{}, {} labels", result.images, labelled ? "with" : "without"));
  for (const ModelScore& score : result.models) add_model(page, score, result.models.front());
  if (result.models.size() > 1) page.table("Summary", model_table(result));
  if (!result.report.empty()) page.line("Wrote", result.report.string());
  page.warnings(result.warnings);
  return page.text();
}

}  // namespace detquant
