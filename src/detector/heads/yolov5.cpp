// Rows of a decoded centre and size, objectness, and class scores. YOLOv3 to v7 and a decoded YOLOX write them.
#include "detector/heads/box_layout.hpp"
#include "detector/heads/extras.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {
namespace {

bool could_fit(const Rows& rows) {
  return rows.shape.size() == 3 && rows.width() >= 6 && rows.columns[0].kind == Column::Kind::computed;
}

bool fits(const Rows& rows) {
  const auto& columns = rows.columns;
  if (rows.anchors == 0 || !could_fit(rows)) return false;
  // With one row a cell, only a column made apart from the classes tells this head from YOLOv8's.
  const bool objectness_apart = columns[4].maker != columns[5].maker && columns[5].kind == Column::Kind::sigmoid;
  const double objectness = rows.blank_mean(4);
  return (rows.anchors > 1 || objectness_apart) && objectness >= 0 && objectness <= 1;
}

/// The first column of classes, and how many there are. A face's landmarks come before its class. Old exports write
/// the boxes over the sigmoid's result, which hides the columns, so there the values tell.
std::pair<std::int64_t, std::int64_t> class_columns(const Rows& rows) {
  const auto is_sigmoid = [](const Column& column) { return column.kind == Column::Kind::sigmoid; };
  const bool hidden = std::none_of(rows.columns.begin() + 5, rows.columns.end(), is_sigmoid);
  const auto holds_class = [&](std::int64_t column) {
    return hidden ? rows.blank_mean(column) >= 0 && rows.blank_mean(column) <= 1 : is_sigmoid(rows.columns[column]);
  };
  std::int64_t first = 5;
  while (first < rows.width() && !holds_class(first)) ++first;
  std::int64_t end = first;
  while (end < rows.width() && holds_class(end)) ++end;
  return end > first ? std::pair(first, end - first) : std::pair<std::int64_t, std::int64_t>(5, rows.width() - 5);
}

}  // namespace

std::optional<Head> recognise_yolov5(const Tail& tail) {
  const std::vector<Rows> all = rows_of(tail);
  auto rows = std::ranges::find_if(all, fits);
  // A Darknet model may have one anchor a level, a different number on each, or no sigmoid.
  if (rows == all.end() && tail.description().head.family == "yolov5") rows = std::ranges::find_if(all, could_fit);
  if (rows == all.end()) return std::nullopt;
  const auto [first, classes] = class_columns(*rows);

  const BoxLayout layout = find_layout(tail, *rows, true);
  const auto decode = [rows = *rows, first = first, classes = classes, layout,
                       input = tail.input().size](Decoder& decoder) {
    const std::string best = decoder.best_by(rows.read(decoder), 4, 5, rows.count);
    return Decoded{layout.corners(decoder, decoder.take(best, 0, 4), input),
                   decoder.times(decoder.take(best, first, first + classes), decoder.take(best, 4, 5))};
  };
  const Head head{.summary = summary_of("yolov5", "YOLOv5", classes, tail, *rows, layout),
                  .convention = conventions::unit,
                  .candidates = {.decode = decode, .rank_power = 1},
                  .extra = rows->extra_from(first > 5 ? 5 : 5 + classes)};
  return first > 5 ? with_extras(head, tail, *rows, 5, first)
                   : with_extras(head, tail, *rows, 5 + classes, rows->width());
}

}  // namespace detquant
