// MediaPipe's detectors of faces, palms and poses. For each anchor: a logit, and in pixels the offset of the box's
// centre from the cell's, the box's size, and key points. All anchors of a cell have the same size, so none is needed.
#include "detector/heads/rows.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {
namespace {

/// Even on a blank image the sizes are those of boxes, and no logits or offsets from a prior come near that.
bool holds_pixel_boxes(const Rows& rows) {
  constexpr double smallest_side = 5;  // Pixels. Logarithms and offsets stay well under it.
  if (rows.width() < 4 || rows.width() % 2 != 0 || !rows.all(Column::Kind::raw)) return false;
  const double side = std::min(rows.blank_mean(2), rows.blank_mean(3));
  return side > smallest_side && side > 2 * std::max(std::abs(rows.blank_mean(0)), std::abs(rows.blank_mean(1)));
}

}  // namespace

std::optional<Head> recognise_mediapipe(const Tail& tail) {
  const std::vector<Rows> all = rows_of(tail);
  const Stack boxes = stack_of(all, holds_pixel_boxes);
  const Stack logits =
      aligned(stack_of(all, [](const Rows& rows) { return rows.width() == 1 && rows.all(Column::Kind::raw); }), boxes);
  const std::optional<Grid> grid = logits.empty() ? std::nullopt : uneven_grid_of(tail, boxes);
  if (!grid) return std::nullopt;

  const auto decode = [boxes, logits, grid = *grid](Decoder& decoder) {
    const std::string every = logits.read(decoder);
    decoder.rank_by(every, logits.count());
    const std::string best = decoder.best(boxes.read(decoder));
    const Cells at = decoder.cells(grid);
    const std::string middles = decoder.times(decoder.plus(at.places, 0.5F), at.strides);
    return Decoded{decoder.corners(decoder.plus(middles, decoder.take(best, 0, 2)), decoder.take(best, 2, 4)),
                   decoder.apply("Sigmoid", decoder.best(every))};
  };
  // The detectors of palms, which have seven key points, take 0..1, and the others -1..1.
  const bool finds_palms = boxes.front().width() == 4 + 2 * 7;
  return Head{.summary = {.family = "mediapipe", .title = "MediaPipe", .classes = 1, .strides = grid->strides()},
              .convention = finds_palms ? conventions::unit : conventions::signed_unit,
              .candidates = {decode},
              .extra = boxes.front().extra_from(4)};
}

}  // namespace detquant
