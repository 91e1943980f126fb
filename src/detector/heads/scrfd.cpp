// For each level: a score, and the distances in cells from the cell's corner to the box's sides, for each of the
// cell's anchors. Landmarks may follow.
#include "detector/conventions.hpp"
#include "detector/heads/rows.hpp"

namespace detquant {

std::optional<Head> recognise_scrfd(const Tail& tail) {
  const std::vector<Rows> all = rows_of(tail);
  // Distances are positive, where offsets from a prior lie around 0.
  const Stack boxes = stack_of(all, [](const Rows& rows) {
    const auto reaches = [&](std::int64_t side) { return rows.blank_mean(side) > 0.1; };
    return rows.anchors > 0 && rows.width() == 4 && rows.all(Column::Kind::raw) && reaches(0) && reaches(1) &&
           reaches(2) && reaches(3);
  });
  const Stack scores = aligned(stack_of(all, [](const Rows& rows) { return rows.all(Column::Kind::sigmoid); }), boxes);
  if (scores.empty()) return std::nullopt;
  const Grid grid = grid_of(tail, boxes);

  const auto decode = [boxes, scores, grid](Decoder& decoder) {
    const std::string every = scores.read(decoder);
    decoder.rank_by(every, scores.count());
    const Cells at = decoder.cells(grid);
    return Decoded{decoder.around(at.places, decoder.best(boxes.read(decoder)), at.strides), decoder.best(every)};
  };
  Head head{{.family = "scrfd",
             .title = "SCRFD",
             .classes = static_cast<int>(scores.front().width()),
             .strides = grid.strides()},
            conventions::arranged(conventions::signed_unit, false, Fit::corner),
            {decode}};
  if (head.summary.classes > 1)
    head.assumptions.emplace_back("we assume that distances start at a cell's corner, as in SCRFD");
  return head;
}

}  // namespace detquant
