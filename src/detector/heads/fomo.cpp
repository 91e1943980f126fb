// Edge Impulse's FOMO: one coarse map, with a softmax over the background and the classes. It marks the cells that hold
// the centres of objects, and knows no sizes. So a detection is a cell that none of its neighbours beats.
#include "detector/heads/scores.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {
namespace {

/// A finer map is a segmentation.
constexpr float finest_stride = 4;

/// For each cell, the index of the one at this offset, clamped to the map.
Ints neighbours(Size cells, int across, int down) {
  Ints places;
  for (int row = 0; row < cells.height; ++row) {
    for (int column = 0; column < cells.width; ++column)
      places.push_back(std::clamp(row + down, 0, cells.height - 1) * cells.width +
                       std::clamp(column + across, 0, cells.width - 1));
  }
  return places;
}

std::string peaks_of(Decoder& decoder, const std::string& scores, Size cells) {
  Builder& build = decoder.build;
  std::string highest = scores;
  for (const auto& [across, down] : {std::pair(1, 0), {-1, 0}, {0, 1}, {0, -1}})
    highest = build.add("Max", {highest, build.gather(highest, 1, neighbours(cells, across, down))});
  return decoder.times(build.cast(build.add("LessOrEqual", {highest, scores}), DType::float32), scores);
}

}  // namespace

std::optional<Head> recognise_fomo(const Tail& tail) {
  const std::vector<Rows> all = rows_of(tail);
  if (tail.outputs.size() != 1 || all.empty()) return std::nullopt;
  const Rows& rows = all.front();
  const bool is_map = rows.shape.size() == 4 && rows.anchors == 1 && rows.all(Column::Kind::softmax);
  const std::optional<Scoring> scoring = is_map ? find_scoring(rows) : std::nullopt;
  if (!scoring || scoring->first != 1 || rows.count < 4) return std::nullopt;
  const Grid grid = evenly_spaced(Grid::of(rows.levels, tail.input().size), tail.input().size);
  if (grid.strides().front() < finest_stride) return std::nullopt;

  const auto decode = [rows, scoring = *scoring, grid](Decoder& decoder) {
    const std::string every = peaks_of(decoder, scoring.apply(decoder, rows.read(decoder)), rows.levels.front());
    decoder.rank_by(every, rows.count);
    const std::string best = decoder.best(every);
    const Cells at = decoder.cells(grid);
    // The cells are the same for every image, and this gives them the batch's dimension.
    const std::string places = decoder.plus(decoder.times(decoder.take(best, 0, 1), 0.F), at.places);
    return Decoded{
        decoder.join({decoder.times(places, at.strides), decoder.times(decoder.plus(places, 1.F), at.strides)}), best};
  };
  return Head{.summary = {.family = "fomo",
                          .title = "FOMO",
                          .classes = static_cast<int>(scoring->classes),
                          .strides = grid.strides(),
                          .guess = tail.description().head.family ? "" : "that its map marks the centres of objects"},
              .convention = conventions::arranged(conventions::unit, false, Fit::stretch),
              .candidates = {decode},
              .has_sizes = false};
}

}  // namespace detquant
