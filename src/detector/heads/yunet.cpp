// For each level: a class score, objectness, and a raw box as in YOLOX. Landmarks may follow.
#include "detector/heads/extras.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {

std::optional<Head> recognise_yunet(const Tail& tail) {
  const std::vector<Rows> all = rows_of(tail);
  const auto is_score = [](const Rows& rows) { return rows.width() == 1 && rows.all(Column::Kind::sigmoid); };
  const Stack boxes = stack_of(
      all, [](const Rows& rows) { return rows.anchors == 1 && rows.width() == 4 && rows.all(Column::Kind::raw); });
  const Stack faces = aligned(stack_of(all, is_score), boxes);
  const Stack objects = aligned(stack_of(all, is_score, 1), boxes);
  if (faces.empty() || objects.empty()) return std::nullopt;
  const Grid grid = grid_of(tail, boxes);

  const auto decode = [boxes, faces, objects, grid](Decoder& decoder) {
    const std::string face = faces.read(decoder);
    const std::string object = objects.read(decoder);
    decoder.rank_by(decoder.times(face, object), boxes.count());
    const std::string best = decoder.best(boxes.read(decoder));
    return Decoded{decoder.from_cells(best, decoder.cells(grid)),
                   decoder.apply("Sqrt", decoder.times(decoder.best(face), decoder.best(object)))};
  };
  const Head head{{.family = "yunet", .title = "YuNet", .classes = 1, .strides = grid.strides()},
                  conventions::arranged(conventions::bytes, true, Fit::corner),
                  {decode}};
  return with_landmarks(head, all, boxes, grid);
}

}  // namespace detquant
