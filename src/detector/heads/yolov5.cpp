// Rows of a decoded centre and size, objectness, and class scores. YOLOv3 to v7 and a decoded YOLOX write them.
#include "detector/conventions.hpp"
#include "detector/heads/box_layout.hpp"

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

}  // namespace

std::optional<Head> recognise_yolov5(const Tail& tail) {
  const std::vector<Rows> all = rows_of(tail);
  auto rows = std::ranges::find_if(all, fits);
  // A Darknet model may have one anchor a level, a different number on each, or no sigmoid.
  if (rows == all.end() && tail.description().head.family == "yolov5") rows = std::ranges::find_if(all, could_fit);
  if (rows == all.end()) return std::nullopt;
  std::int64_t classes = run_of(rows->columns, 5, Column::Kind::sigmoid);
  // Old exports write the boxes over the sigmoid's result, which hides the columns.
  if (classes == 0) classes = rows->width() - 5;

  const BoxLayout layout = find_layout(tail, *rows, true);
  const auto decode = [rows = *rows, classes, layout, input = tail.input().size](Decoder& decoder) {
    const std::string every = rows.read(decoder);
    decoder.rank_by(decoder.take(every, 4, 5), rows.count);
    const std::string best = decoder.best(every);
    return Decoded{layout.corners(decoder, decoder.take(best, 0, 4), input),
                   decoder.times(decoder.take(best, 5, 5 + classes), decoder.take(best, 4, 5))};
  };
  return Head{.summary = summary_of("yolov5", "YOLOv5", classes, tail, *rows, layout),
              .convention = conventions::unit,
              .candidates = {decode},
              .extra = rows->extra_from(5 + classes)};
}

}  // namespace detquant
