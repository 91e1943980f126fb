// One row a cell: a decoded box and class scores, with no objectness. YOLOv5u, v8, v9, 11 and 12 write them. Mask
// coefficients, key points or the angle of a turned box may follow.
#include "detector/heads/box_layout.hpp"
#include "detector/heads/extras.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {

std::optional<Head> recognise_yolov8(const Tail& tail) {
  const std::vector<Rows> all = rows_of(tail);
  const auto rows = std::ranges::find_if(all, [](const Rows& found) {
    return found.anchors == 1 && run_of(found.columns, 0, Column::Kind::computed) == 4 &&
           run_of(found.columns, 4, Column::Kind::sigmoid) > 0;
  });
  if (rows == all.end()) return std::nullopt;
  const std::int64_t classes = run_of(rows->columns, 4, Column::Kind::sigmoid);
  const bool turned =
      rows->width() == 5 + classes && std::ranges::count(tail.nodes_behind(rows->tensor), "Cos", &Node::op) > 0;

  const BoxLayout layout = find_layout(tail, *rows, turned);
  const auto decode = [rows = *rows, classes, layout, turned, input = tail.input().size](Decoder& decoder) {
    const std::string best = decoder.best_by(rows.read(decoder), 4, 4 + classes, rows.count);
    const std::string angles = turned ? decoder.take(best, 4 + classes, 5 + classes) : "";
    return Decoded{layout.corners(decoder, decoder.take(best, 0, 4), input, angles),
                   decoder.take(best, 4, 4 + classes)};
  };
  const Head head{.summary = summary_of("yolov8", turned ? "Oriented YOLOv8" : "YOLOv8", classes, tail, *rows, layout),
                  .convention = conventions::unit,
                  .candidates = {.decode = decode, .rank_power = 1},
                  .extra = turned ? std::nullopt : rows->extra_from(4 + classes)};
  return turned ? with_angles(head, tail, *rows, layout) : with_extras(head, tail, *rows, 4 + classes, rows->width());
}

}  // namespace detquant
