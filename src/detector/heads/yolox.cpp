// One row a cell, not decoded: the centre's offset and the size's logarithm in cells, objectness, and class scores.
#include "detector/heads/rows.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {

std::optional<Head> recognise_yolox(const Tail& tail) {
  const Stack stack = stack_of(rows_of(tail), [](const Rows& rows) {
    return rows.anchors == 1 && run_of(rows.columns, 0, Column::Kind::raw) == 4 &&
           run_of(rows.columns, 4, Column::Kind::sigmoid) > 1 && rows.columns[4].maker != rows.columns[5].maker;
  });
  if (stack.empty()) return std::nullopt;
  const std::int64_t classes = run_of(stack.front().columns, 5, Column::Kind::sigmoid);
  const Grid grid = grid_of(tail, stack);

  const auto decode = [stack, classes, grid](Decoder& decoder) {
    const std::string best = decoder.best_by(stack.read(decoder), 4, 5, stack.count());
    return Decoded{decoder.from_cells(best, decoder.cells(grid)),
                   decoder.times(decoder.take(best, 5, 5 + classes), decoder.take(best, 4, 5))};
  };
  return Head{{.family = "yolox", .title = "YOLOX", .classes = static_cast<int>(classes), .strides = grid.strides()},
              conventions::arranged(conventions::bytes, true, Fit::corner),
              {.decode = decode, .rank_power = 1}};
}

}  // namespace detquant
