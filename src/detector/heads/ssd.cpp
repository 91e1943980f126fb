// Offsets from priors, and classes apart from them, as in UltraFace and RetinaFace. The priors are not in the graph.
#include <fmt/ranges.h>

#include <cmath>

#include "detector/conventions.hpp"
#include "detector/heads/scores.hpp"

namespace detquant {
namespace {

constexpr float centre_variance = 0.1F;
constexpr float size_variance = 0.2F;

using Sides = std::vector<std::vector<float>>;

/// As the SSD paper spreads them: from 20% to 95% of the input, with the usual proportions.
std::vector<Grid::Pair> paper_priors(std::size_t rank, std::size_t levels, std::size_t count, Size input) {
  const auto share = [&](std::size_t level) { return 0.2F + 0.75F * level / std::max<std::size_t>(1, levels - 1); };
  const auto prior = [&](float size, float ratio) {
    return Grid::Pair{std::round(size * input.width * std::sqrt(ratio)),
                      std::round(size * input.height / std::sqrt(ratio))};
  };
  std::vector<Grid::Pair> priors{prior(share(rank), 1), prior(std::sqrt(share(rank) * share(rank + 1)), 1)};
  for (float ratio = 2; priors.size() < count; ++ratio)
    priors.insert(priors.end(), {prior(share(rank), ratio), prior(share(rank), 1 / ratio)});
  priors.resize(count);
  return priors;
}

/// Returns whose they are.
std::string assume_priors(Grid& grid, Size input) {
  const std::map<std::string, Sides> squares{{"UltraFace", {{10, 16, 24}, {32, 48}, {64, 96}, {128, 192, 256}}},
                                             {"RetinaFace", {{16, 32}, {64, 128}, {256, 512}}}};
  const std::vector<std::size_t> order = grid.by_stride();
  for (const auto& [title, sides] : squares) {
    const auto fits = [&](std::size_t level, const auto& wanted) {
      return grid.levels[level].anchors.size() == wanted.size();
    };
    if (!std::ranges::equal(order, sides, fits)) continue;
    for (std::size_t rank = 0; rank < order.size(); ++rank) {
      std::ranges::transform(sides[rank], grid.levels[order[rank]].anchors.begin(),
                             [](float side) { return Grid::Pair{side, side}; });
    }
    return title;
  }
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    auto& anchors = grid.levels[order[rank]].anchors;
    anchors = paper_priors(rank, order.size(), anchors.size(), input);
  }
  return "SSD";
}

/// Levels differ in their number of priors. Without a description, cells divide the input evenly.
std::optional<Grid> grid_of_priors(const Tail& tail, const Stack& boxes) {
  Grid grid = grid_of(tail, boxes);
  std::vector<Shape> maps;
  for (const Rows& part : boxes.parts) std::ranges::copy(tail.maps_behind(part.tensor), std::back_inserter(maps));
  if (maps.size() != grid.levels.size()) return std::nullopt;
  const Size input = tail.input().size;
  Grid evenly = grid;
  for (std::size_t index = 0; index < maps.size(); ++index) {
    if (maps[index][1] % 4 != 0) return std::nullopt;
    grid.levels[index].anchors.resize(maps[index][1] / 4);
    Grid::Level& level = evenly.levels[index] = grid.levels[index];
    level.stride = {static_cast<float>(input.width) / level.cells.width,
                    static_cast<float>(input.height) / level.cells.height};
  }
  if (grid.table().shape()[0] != boxes.count()) return std::nullopt;
  const std::vector<float>& said = tail.description().head.strides;
  return said.empty() || said == evenly.strides() ? evenly : grid;
}

}  // namespace

std::optional<Head> recognise_ssd(const Tail& tail) {
  const std::vector<Rows> all = rows_of(tail);
  const auto is_offsets = [](const Rows& rows) {
    return rows.width() == 4 && rows.all(Column::Kind::raw) && !find_scoring(rows);
  };
  const Stack boxes = stack_of(all, is_offsets);
  const Stack scores = aligned(stack_of(all, [](const Rows& rows) { return find_scoring(rows).has_value(); }), boxes);
  std::optional<Grid> grid = scores.empty() ? std::nullopt : grid_of_priors(tail, boxes);
  if (!grid) return std::nullopt;
  const Scoring scoring = *find_scoring(scores.front());

  const std::string title = assume_priors(*grid, tail.input().size);
  Head head{{.family = "ssd",
             .title = title,
             .classes = static_cast<int>(scoring.classes),
             .strides = grid->strides(),
             .anchors = settle_anchors(tail, *grid)},
            conventions::arranged(conventions::signed_unit, false, Fit::stretch)};
  if (title == "RetinaFace")
    head.convention = {.bgr = true, .mean = {104, 117, 123}, .std = {1, 1, 1}, .fit = Fit::corner};
  head.candidates.decode = [boxes, scores, scoring, grid = *grid](Decoder& decoder) {
    const std::string every = scoring.apply(decoder, scores.read(decoder));
    decoder.rank_by(every, scores.count());
    const std::string best = decoder.best(boxes.read(decoder));
    const Cells at = decoder.cells(grid);
    const std::string shifts = decoder.times(decoder.times(decoder.take(best, 0, 2), centre_variance), at.anchors);
    const std::string centres = decoder.plus(decoder.times(decoder.plus(at.places, 0.5F), at.strides), shifts);
    const std::string growth = decoder.apply("Exp", decoder.times(decoder.take(best, 2, 4), size_variance));
    return Decoded{decoder.corners(centres, decoder.times(growth, at.anchors)), decoder.best(every)};
  };
  if (tail.description().head.anchors.empty())
    head.assumptions.push_back(
        fmt::format("the graph holds no priors, so we assume {}'s, {}", title, head.summary.anchors));
  return head;
}

}  // namespace detquant
