// Rows of centre and size in pixels, objectness, and class scores. YOLOv3 to v7 and a decoded YOLOX write them.
#include "detector/conventions.hpp"
#include "detector/heads/rows.hpp"

namespace detquant {

std::optional<Head> recognise_yolov5(const Tail& tail) {
  const std::optional<Rows> rows = find_rows(tail);
  if (!rows || rows->columns.size() < 6 || rows->columns[0].kind != Column::Kind::computed) return std::nullopt;
  const auto& columns = rows->columns;
  // With one row a cell, only a column made apart from the classes tells this head from YOLOv8's.
  const bool objectness_apart = columns[4].maker != columns[5].maker && columns[5].kind == Column::Kind::sigmoid;
  if (rows->anchors == 1 && !objectness_apart) return std::nullopt;
  std::int64_t classes = run_of(columns, 5, Column::Kind::sigmoid);
  // Old exports write the boxes over the sigmoid's result, which hides the columns.
  if (classes == 0) classes = std::ssize(columns) - 5;

  const auto decode = [rows = *rows, classes](Builder& builder) {
    const std::string all = rows.read(builder);
    return Decoded{corners(builder, take(builder, all, 0, 2), take(builder, all, 2, 4)),
                   builder.add("Mul", {take(builder, all, 5, 5 + classes), take(builder, all, 4, 5)})};
  };
  return Head{{"yolov5", "YOLOv5", static_cast<int>(classes)}, conventions::unit, Suppression::per_class, decode};
}

}  // namespace detquant
