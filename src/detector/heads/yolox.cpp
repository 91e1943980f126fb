// One row a cell, not decoded: the centre's offset and the size's logarithm in cells, objectness, and class scores.
#include "detector/conventions.hpp"
#include "detector/heads/rows.hpp"

namespace detquant {

std::optional<Head> recognise_yolox(const Tail& tail) {
  const std::optional<Rows> rows = find_rows(tail);
  if (!rows || rows->anchors != 1 || run_of(rows->columns, 0, Column::Kind::raw) != 4) return std::nullopt;
  const std::int64_t classes = run_of(rows->columns, 4, Column::Kind::sigmoid) - 1;
  if (classes < 1 || rows->columns[4].maker == rows->columns[5].maker) return std::nullopt;

  const auto decode = [rows = *rows, classes, input = tail.input()](Builder& builder) {
    const std::string all = rows.read(builder);
    const std::string strides = cell_strides(builder, rows.levels, input);
    const std::string centres = builder.add("Add", {take(builder, all, 0, 2), cell_places(builder, rows.levels, 0)});
    const std::string sizes = builder.add("Exp", {take(builder, all, 2, 4)});
    return Decoded{corners(builder, builder.add("Mul", {centres, strides}), builder.add("Mul", {sizes, strides})),
                   builder.add("Mul", {take(builder, all, 5, 5 + classes), take(builder, all, 4, 5)})};
  };
  return Head{{"yolox", "YOLOX", static_cast<int>(classes)},
              conventions::arranged(conventions::bytes, true, Fit::corner),
              Suppression::per_class,
              decode};
}

}  // namespace detquant
