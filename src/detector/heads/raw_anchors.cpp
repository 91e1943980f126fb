// YOLOv2 to v7 without their decode: for each anchor of each cell, logits of the box, of objectness and of the classes.
// Mask coefficients or key points may lie beside the classes. Neither the anchors nor the formula for the box are in
// the graph.
#include <cmath>

#include "core/fail.hpp"
#include "detector/heads/published_anchors.hpp"
#include "detector/heads/rows.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {
namespace {

using Kind = Column::Kind;

/// A box and its objectness come before the classes.
constexpr int first_class = 5;

/// A blank image shows no object, and leaves the boxes near their anchors.
bool looks_like_anchors(const Rows& rows) {
  const auto is_moderate = [&](std::int64_t column) { return std::abs(rows.blank_logit(column)) < 2.5; };
  return rows.blank_logit(4) < -3 && is_moderate(0) && is_moderate(1) && is_moderate(2) && is_moderate(3);
}

/// Splits the outputs into one row an anchor. If one level looks like anchors, all of its width are taken.
Stack stack_of_anchors(const std::vector<Rows>& all, const HeadDescription& said, bool by_looks) {
  Ints counts{3, 2, 4, 5, 6, 9, 1};
  if (!said.anchors.empty()) counts.insert(counts.begin(), std::ssize(said.anchors.front()) / 2);
  for (const Rows& rows : all) {
    if (rows.anchors == 0 || !(rows.all(Kind::raw) || rows.all(Kind::sigmoid))) continue;
    for (const std::int64_t parts : rows.anchors > 1 ? Ints{1} : counts) {
      if (rows.width() % parts != 0 || rows.width() / parts <= first_class) continue;
      if (by_looks && !looks_like_anchors(rows.split_into(parts))) continue;
      Stack stack = stack_of(all, [&](const Rows& other) {
        return other.width() == rows.width() && other.anchors == rows.anchors && other.all(rows.columns[0].kind);
      });
      for (Rows& level : stack.parts) level = level.split_into(parts);
      return stack;
    }
  }
  return {};
}

/// As many as the prototypes have channels, if another output holds those.
int mask_coefficients(const std::vector<Rows>& all, const Stack& stack) {
  const std::vector<Size> levels = stack.levels();
  for (const Rows& rows : all) {
    const bool is_other_map = rows.anchors == 1 && std::ranges::count(levels, rows.levels.front()) == 0;
    if (is_other_map && rows.width() >= 8 && rows.width() < stack.front().width() - first_class)
      return static_cast<int>(rows.width());
  }
  return 0;
}

/// One class may stand before key points or after them. Logits that a softmax reads give sigmoids with any sum.
std::vector<HeadDescription> class_variants(const Rows& rows, const std::vector<int>& columns) {
  const auto width = static_cast<int>(rows.width());
  std::vector<HeadDescription> variants;
  if (columns[1] - columns[0] > 4)
    variants = {{.class_columns = {first_class, first_class + 1}}, {.class_columns = {width - 1, width}}};
  double sum = 0;
  for (int column = columns[0]; column < columns[1]; ++column) sum += 1 / (1 + std::exp(-rows.blank_logit(column)));
  if (rows.all(Kind::raw) && (sum > 2 || (width == first_class + 1 && sum < 0.9)))
    variants.push_back({.softmax = true});
  return variants;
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

Decoded decode_anchors(Decoder& decoder, const Stack& stack, const Grid& grid, const Formula& formula,
                       const HeadSummary& head) {
  const std::string best = decoder.best_by(stack.read(decoder), 4, 5, stack.count());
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
  std::string classes = decoder.take(*head.softmax ? best : odds, head.class_columns[0], head.class_columns[1]);
  if (*head.softmax) classes = decoder.build.add("Softmax", {classes}, {{"axis", -1}});
  return {
      decoder.corners(decoder.times(decoder.plus(offsets, at.places), at.strides), decoder.times(sizes, at.anchors)),
      decoder.times(classes, decoder.take(odds, 4, 5))};
}

std::vector<HeadDescription> box_variants(const Rows& rows, const std::vector<Anchors>& published) {
  std::vector<HeadDescription> variants;
  for (const Anchors& anchors : published) {
    variants.push_back({.family = "raw-yolov5", .anchors = anchors});
    if (rows.all(Kind::raw)) variants.push_back({.family = "raw-darknet", .anchors = anchors});
  }
  return variants;
}

}  // namespace

std::optional<Head> recognise_raw_anchors(const Tail& tail) {
  const HeadDescription& said = tail.description().head;
  const std::vector<Rows> all = rows_of(tail);
  Stack stack = stack_of_anchors(all, said, true);
  if (stack.empty() && said.family) stack = stack_of_anchors(all, said, false);
  if (stack.empty()) return std::nullopt;
  const Rows& rows = stack.front();
  const bool darknet = said.family ? said.family == "raw-darknet" : seems_darknet(tail, rows);

  Grid grid = grid_of(tail, stack);
  grid.anchors_first = has_anchors_first(rows);
  const std::vector<Anchors> published = published_anchors(grid, tail.input().size);
  const int last_class = static_cast<int>(rows.width()) - mask_coefficients(all, stack);
  const std::vector<int> columns = settle_class_columns(tail, {first_class, last_class}, first_class, rows.width());
  Head head{{.family = darknet ? "raw-darknet" : "raw-yolov5",
             .title = darknet ? "Undecoded Darknet YOLO" : "Undecoded YOLOv5",
             .classes = columns[1] - columns[0],
             .strides = grid.strides(),
             .anchors = settle_anchors(tail, grid, published.front()),
             .class_columns = columns,
             .softmax = said.softmax.value_or(false),
             .guess = said.anchors.empty() ? "its anchors" : ""},
            conventions::arranged(conventions::unit, false, darknet ? Fit::stretch : Fit::letterbox)};
  const std::size_t levels = grid.levels.size();
  const Formula formula =
      darknet ? darknet_formula(tail, rows, levels) : Formula{rows.all(Kind::raw), true, std::vector(levels, 2.F)};
  if (darknet) std::tie(head.summary.scale_x_y, head.summary.new_coords) = std::tie(formula.scale_x_y, formula.squares);
  head.candidates.decode = [stack, grid, formula, summary = head.summary](Decoder& decoder) {
    return decode_anchors(decoder, stack, grid, formula, summary);
  };
  head.variants = {class_variants(rows, columns), box_variants(rows, published)};
  return head;
}

}  // namespace detquant
