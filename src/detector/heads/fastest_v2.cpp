// Yolo-FastestV2. For each cell: the sigmoids of every anchor's box, then of every anchor's objectness, and then one
// softmax over the classes, which the anchors share. The box is YOLOv5's.
#include "detector/heads/published_anchors.hpp"
#include "detector/heads/rows.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {

std::optional<Head> recognise_fastest_v2(const Tail& tail) {
  const Stack stack = stack_of(rows_of(tail), [](const Rows& rows) {
    const std::int64_t sigmoids = run_of(rows.columns, 0, Column::Kind::sigmoid);
    return rows.anchors == 1 && sigmoids > 0 && sigmoids % 5 == 0 && sigmoids < rows.width() &&
           run_of(rows.columns, sigmoids, Column::Kind::softmax) == rows.width() - sigmoids;
  });
  if (stack.empty()) return std::nullopt;
  const std::int64_t anchors = run_of(stack.front().columns, 0, Column::Kind::sigmoid) / 5;
  const std::int64_t classes = stack.front().width() - 5 * anchors;
  Grid grid = grid_of(tail, stack);
  for (Grid::Level& level : grid.levels) level.anchors.resize(anchors);
  // Yolo-FastestV2's own anchors are the last published set with two levels of three.
  const std::vector<Anchors> published = published_anchors(grid, tail.input().size);
  Head head{{.family = "yolo-fastest-v2",
             .title = "Yolo-FastestV2",
             .classes = static_cast<int>(classes),
             .strides = grid.strides(),
             .anchors = settle_anchors(tail, grid, published.back()),
             .guess = tail.description().head.anchors.empty() ? "its anchors" : ""},
            conventions::arranged(conventions::unit, true, Fit::stretch)};

  head.candidates.decode = [stack, anchors, classes, grid](Decoder& decoder) {
    const std::string cells = stack.read(decoder);
    const std::int64_t count = stack.count() * anchors;
    const auto by_anchor = [&](const std::string& columns, std::int64_t width) {
      return decoder.build.reshape(columns, {-1, count, width});
    };
    const std::string objectness = by_anchor(decoder.take(cells, 4 * anchors, 5 * anchors), 1);
    decoder.rank_by(objectness, count);
    const std::string shared = decoder.take(cells, 5 * anchors, 5 * anchors + classes);
    const std::string odds = decoder.best(by_anchor(decoder.join(Names(anchors, shared)), classes));
    const std::string box = decoder.times(decoder.best(by_anchor(decoder.take(cells, 0, 4 * anchors), 4)), 2.F);
    const Cells at = decoder.cells(grid);
    const std::string centres = decoder.plus(decoder.plus(decoder.take(box, 0, 2), -0.5F), at.places);
    const std::string roots = decoder.take(box, 2, 4);
    return Decoded{
        decoder.corners(decoder.times(centres, at.strides), decoder.times(decoder.times(roots, roots), at.anchors)),
        decoder.times(odds, decoder.best(objectness))};
  };
  for (head.variants.emplace_back(); const Anchors& other : published)
    head.variants.back().push_back({.anchors = other});
  return head;
}

}  // namespace detquant
