// For each level: a score, and the distances in cells from the cell's corner to the box's sides, for each of the
// cell's anchors. Landmarks may follow. FCOS, and YOLOv6 and YOLO26 without their decode, measure from the middle.
#include "detector/heads/extras.hpp"
#include "detector/heads/scores.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {

std::optional<Head> recognise_scrfd(const Tail& tail) {
  const std::vector<Rows> all = rows_of(tail);
  // Distances are positive, where offsets from a prior lie around 0.
  const Stack boxes = stack_of(all, [](const Rows& rows) {
    const auto reaches = [&](std::int64_t side) { return rows.blank_mean(side) > 0.1; };
    return rows.anchors > 0 && rows.width() == 4 && rows.all(Column::Kind::raw) && reaches(0) && reaches(1) &&
           reaches(2) && reaches(3);
  });
  const auto has_no_background = [](const Rows& rows) {
    const std::optional<Scoring> scoring = find_scoring(rows);
    return scoring && !scoring->has_background;
  };
  const Stack scores = aligned(stack_of(all, has_no_background), boxes);
  if (scores.empty()) return std::nullopt;
  const Grid grid = grid_of(tail, boxes);
  const Scoring scoring = *find_scoring(scores.front());
  // SCRFD itself has two anchors a cell.
  const bool finds_faces = boxes.front().anchors > 1;
  const std::optional<float>& said = tail.description().head.cell_offset;
  const bool is_sure = finds_faces || tail.description().head.family;
  const float centre = said.value_or(is_sure ? 0.F : 0.5F);

  const auto decode = [boxes, scores, scoring, grid, centre](Decoder& decoder) {
    const std::string every = scoring.apply(decoder, scores.read(decoder));
    decoder.rank_by(every, scores.count());
    const Cells at = decoder.cells(grid);
    return Decoded{decoder.around(decoder.plus(at.places, centre), decoder.best(boxes.read(decoder)), at.strides),
                   decoder.best(every)};
  };
  const Head head{.summary = {.family = "scrfd",
                              .title = finds_faces ? "SCRFD" : "FCOS",
                              .classes = static_cast<int>(scoring.classes),
                              .strides = grid.strides(),
                              .cell_offset = centre,
                              .guess = is_sure || said ? "" : "where in a cell its distances start"},
                  .convention = finds_faces ? conventions::arranged(conventions::signed_unit, false, Fit::corner)
                                            : conventions::unit,
                  .candidates = {decode},
                  .variants = {{{.cell_offset = 0.F}, {.cell_offset = 0.5F}}}};
  return finds_faces ? with_landmarks(head, all, boxes, grid) : head;
}

}  // namespace detquant
