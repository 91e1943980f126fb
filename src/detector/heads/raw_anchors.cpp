// YOLOv3 to v7 without their decode: for each anchor of each cell, logits of the box, of objectness and of the classes.
// Neither the anchors nor the formula for the box are in the graph.
#include <fmt/ranges.h>

#include <cmath>

#include "core/fail.hpp"
#include "detector/conventions.hpp"
#include "detector/heads/rows.hpp"

namespace detquant {
namespace {

using Kind = Column::Kind;
using Anchors = std::vector<std::vector<Grid::Pair>>;

/// A blank image shows no object, and leaves the boxes near their anchors.
bool looks_like_anchors(const Rows& rows) {
  const auto is_moderate = [&](std::int64_t column) { return std::abs(rows.blank_logit(column)) < 2.5; };
  return rows.blank_logit(4) < -3 && is_moderate(0) && is_moderate(1) && is_moderate(2) && is_moderate(3);
}

/// With one row for each anchor.
std::optional<Rows> as_anchors(const Rows& rows, const HeadDescription& said) {
  if (rows.anchors == 0 || !(rows.all(Kind::raw) || rows.all(Kind::sigmoid))) return std::nullopt;
  Ints counts{3, 2, 4, 5, 6};
  if (!said.anchors.empty()) counts.insert(counts.begin(), std::ssize(said.anchors.front()) / 2);
  for (const std::int64_t parts : rows.anchors > 1 ? Ints{1} : counts) {
    if (rows.width() % parts != 0 || rows.width() / parts < 6) continue;
    if (const Rows split = rows.split_into(parts); said.family || looks_like_anchors(split)) return split;
  }
  return std::nullopt;
}

/// On a blank image, neighbouring cells are more alike than the anchors of one cell.
bool has_anchors_first(const Rows& rows) {
  if (rows.split > 1) return false;
  std::array<double, 2> change{};
  for (std::int64_t row = 0; row + rows.anchors < rows.count; ++row) {
    for (const std::int64_t column : {2, 3, 4}) {
      change[0] += std::abs(rows.blank(row + 1, column) - rows.blank(row, column));
      change[1] += std::abs(rows.blank(row + rows.anchors, column) - rows.blank(row, column));
    }
  }
  return change[0] <= change[1];
}

/// Those published for COCO, finest level first.
Anchors usual_anchors(std::size_t levels, bool mish) {
  if (levels == 2) return {{{10, 14}, {23, 27}, {37, 58}}, {{81, 82}, {135, 169}, {344, 319}}};
  if (levels == 4) {
    return {{{19, 27}, {44, 40}, {38, 94}},
            {{96, 68}, {86, 152}, {180, 137}},
            {{140, 301}, {303, 264}, {238, 542}},
            {{436, 615}, {739, 380}, {925, 792}}};
  }
  if (mish)
    return {{{12, 16}, {19, 36}, {40, 28}}, {{36, 75}, {76, 55}, {72, 146}}, {{142, 110}, {192, 243}, {459, 401}}};
  return {{{10, 13}, {16, 30}, {33, 23}}, {{30, 61}, {62, 45}, {59, 119}}, {{116, 90}, {156, 198}, {373, 326}}};
}

void assume_anchors(Grid& grid, bool mish) {
  const Anchors usual = usual_anchors(grid.levels.size(), mish);
  for (std::size_t rank = 0; const std::size_t index : grid.by_stride()) {
    Grid::Level& level = grid.levels[index];
    if (usual.size() == grid.levels.size() && level.anchors.size() == usual[rank].size()) {
      level.anchors = usual[rank++];
      continue;
    }
    for (float cells = 1; Grid::Pair& anchor : level.anchors) anchor.fill(++cells * level.stride[0]);
  }
}

/// Darknet's networks use LeakyRelu or Mish, and their converters leave the last layers as they are.
bool seems_darknet(const Tail& tail, const Rows& rows) {
  return rows.all(Kind::raw) && rows.split > 1 && tail.has({"LeakyRelu", "Mish", "Softplus"}) &&
         !tail.has({"HardSigmoid"});
}

/// How logits become a box, in Darknet's terms. YOLOv5's is that of `new_coords`, with a scale of 2.
struct Formula {
  bool sigmoid = true;  ///< The decode applies it.
  bool squares = false;
  std::vector<float> scale_x_y;  ///< For each level, finest first.
};

Formula darknet_formula(const Tail& tail, const Rows& rows, std::size_t levels) {
  const HeadDescription& said = tail.description().head;
  const bool new_coords = said.new_coords.value_or(rows.all(Kind::sigmoid));
  if (!said.scale_x_y.empty() && said.scale_x_y.size() != levels) {
    fail("{}: `scale_x_y` needs a number for each of the {} levels of {}", tail.description().label, levels,
         tail.graph().label);
  }
  return {!new_coords, new_coords,
          said.scale_x_y.empty() ? std::vector(levels, new_coords ? 2.F : 1.F) : said.scale_x_y};
}

/// Stretches each offset about the middle of its cell.
std::string stretched(Decoder& decoder, const std::string& offsets, const Cells& at, const Grid& grid,
                      const std::vector<float>& scales) {
  const float usual = scales.front();
  if (std::ranges::count(scales, usual) == std::ssize(scales))
    return usual == 1 ? offsets : decoder.plus(decoder.times(offsets, usual), (1 - usual) / 2);
  // A candidate's stride tells its level.
  std::string scale = decoder.build.scalar(usual);
  for (std::size_t level = 1; level < scales.size(); ++level) {
    const std::string is_here = decoder.build.add("Equal", {at.strides, decoder.build.scalar(grid.strides()[level])});
    scale = decoder.plus(scale, decoder.times(decoder.build.cast(is_here, DType::float32), scales[level] - usual));
  }
  return decoder.plus(decoder.times(decoder.plus(offsets, -0.5F), scale), 0.5F);
}

Decoded decode_anchors(Decoder& decoder, const Stack& stack, const Grid& grid, const Formula& formula) {
  const std::string every = stack.read(decoder);
  decoder.rank_by(decoder.take(every, 4, 5), stack.count());
  const std::string best = decoder.best(every);
  const std::string odds = formula.sigmoid ? decoder.apply("Sigmoid", best) : best;
  const Cells at = decoder.cells(grid);
  const std::string offsets = stretched(decoder, decoder.take(odds, 0, 2), at, grid, formula.scale_x_y);
  std::string sizes;
  if (formula.squares) {
    sizes = decoder.times(decoder.take(odds, 2, 4), 2.F);
    sizes = decoder.times(sizes, sizes);
  } else {
    sizes = decoder.apply("Exp", decoder.take(best, 2, 4));
  }
  return {
      decoder.corners(decoder.times(decoder.plus(offsets, at.places), at.strides), decoder.times(sizes, at.anchors)),
      decoder.times(decoder.take(odds, 5, stack.front().width()), decoder.take(odds, 4, 5))};
}

}  // namespace

std::optional<Head> recognise_raw_anchors(const Tail& tail) {
  const HeadDescription& said = tail.description().head;
  if (said.family && !said.family->starts_with("raw-")) return std::nullopt;
  std::vector<Rows> all;
  for (const Rows& rows : rows_of(tail)) {
    if (auto anchors = as_anchors(rows, said)) all.push_back(std::move(*anchors));
  }
  const Stack stack = stack_of(all, [&](const Rows& rows) { return rows.anchors == all.front().anchors; });
  if (stack.empty()) return std::nullopt;
  const bool darknet = said.family ? said.family == "raw-darknet" : seems_darknet(tail, stack.front());

  Grid grid = grid_of(tail, stack);
  grid.anchors_first = has_anchors_first(stack.front());
  assume_anchors(grid, tail.has({"Mish", "Softplus"}));
  Head head{{.family = darknet ? "raw-darknet" : "raw-yolov5",
             .title = darknet ? "Undecoded Darknet YOLO" : "Undecoded YOLOv5",
             .classes = static_cast<int>(stack.front().width() - 5),
             .strides = grid.strides(),
             .anchors = settle_anchors(tail, grid)},
            conventions::arranged(conventions::unit, false, darknet ? Fit::stretch : Fit::letterbox)};
  const std::size_t levels = grid.levels.size();
  const Formula formula = darknet ? darknet_formula(tail, stack.front(), levels)
                                  : Formula{stack.front().all(Kind::raw), true, std::vector(levels, 2.F)};
  if (darknet) std::tie(head.summary.scale_x_y, head.summary.new_coords) = std::tie(formula.scale_x_y, formula.squares);
  head.candidates.decode = [stack, grid, formula](Decoder& decoder) {
    return decode_anchors(decoder, stack, grid, formula);
  };
  if (said.anchors.empty()) {
    head.assumptions.push_back(fmt::format("the graph holds no decode, so we assume {}'s, with the anchors {}",
                                           darknet ? "Darknet" : "YOLOv5", head.summary.anchors));
  }
  return head;
}

}  // namespace detquant
