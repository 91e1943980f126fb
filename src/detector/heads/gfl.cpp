// Generalized Focal Loss: class scores, and for each side of the box the logits of its distance from the cell's centre,
// in cells. NanoDet and PicoDet put them out apart, NanoDet-Plus side by side, and so does a YOLOv8 without its decode,
// whose key points or mask coefficients may follow.
#include <numbers>

#include "detector/heads/extras.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {
namespace {

using Kind = Column::Kind;

constexpr std::int64_t yolo_bins = 16;      // Ultralytics' reg_max.
constexpr double highest_blank_logit = -3;  // A score of 0.05: a blank image shows no object.

/// Some of a stack's columns.
struct Part {
  Stack stack;
  std::int64_t first = 0;
  std::int64_t width = 0;

  std::string of(Decoder& decoder, const std::string& rows) const {
    return width == stack.front().width() ? rows : decoder.take(rows, first, first + width);
  }
};

struct Form {
  Part scores;
  Part distances;
  bool joined = false;
  Part further;  ///< What else YOLOv8 has for each cell, if it has a width.
};

/// How many columns from `first` on hold classes.
std::int64_t run_of_scores(const Rows& rows, std::int64_t first) {
  const auto holds_score = [&](std::int64_t column) {
    const Kind kind = rows.columns[column].kind;
    return kind == rows.columns[first].kind &&
           (kind == Kind::sigmoid || (kind == Kind::raw && rows.blank_mean(column) <= highest_blank_logit));
  };
  std::int64_t end = first;
  while (end < rows.width() && holds_score(end)) ++end;
  return end - first;
}

bool holds_scores(const Rows& rows) { return run_of_scores(rows, 0) == rows.width(); }

bool are_bins(std::int64_t width) { return width > 4 && width % 4 == 0; }

/// Mask coefficients are raw values too and may come first, so YOLO's number of bins is tried before any other.
Stack bins_for(const std::vector<Rows>& all, const Stack& scores) {
  for (const bool yolo_only : {true, false}) {
    const auto holds_bins = [&](const Rows& rows) {
      return rows.all(Kind::raw) && (yolo_only ? rows.width() == 4 * yolo_bins : are_bins(rows.width())) &&
             !holds_scores(rows);
    };
    if (Stack bins = aligned(stack_of(all, holds_bins), scores); !bins.empty()) return bins;
  }
  return {};
}

std::optional<Form> find_form(const std::vector<Rows>& all) {
  const Stack scores = stack_of(all, [](const Rows& rows) { return rows.anchors == 1 && holds_scores(rows); });
  const Stack distances = bins_for(all, scores);
  if (!distances.empty()) return Form{{scores, 0, scores.front().width()}, {distances, 0, distances.front().width()}};

  const Stack scores_first = stack_of(all, [](const Rows& rows) {
    const std::int64_t classes = run_of(rows.columns, 0, Kind::sigmoid);
    const std::int64_t rest = rows.width() - classes;
    return rows.anchors == 1 && classes > 0 && are_bins(rest) && run_of(rows.columns, classes, Kind::raw) == rest;
  });
  if (!scores_first.empty()) {
    const std::int64_t classes = run_of(scores_first.front().columns, 0, Kind::sigmoid);
    return Form{{scores_first, 0, classes}, {scores_first, classes, scores_first.front().width() - classes}, true};
  }
  const Stack bins_first = stack_of(all, [](const Rows& rows) {
    return rows.anchors == 1 && run_of(rows.columns, 0, Kind::raw) >= 4 * yolo_bins &&
           run_of_scores(rows, 4 * yolo_bins) > 0 && rows.blank_mean(4) > highest_blank_logit;
  });
  if (bins_first.levels().size() < 2) return std::nullopt;
  std::int64_t classes = bins_first.front().width();
  for (const Rows& level : bins_first.parts) classes = std::min(classes, run_of_scores(level, 4 * yolo_bins));
  return Form{{bins_first, 4 * yolo_bins, classes}, {bins_first, 0, 4 * yolo_bins}, true};
}

/// In the columns after the classes, or in outputs of their own.
Part further_part(const std::vector<Rows>& all, const Form& form) {
  const Stack& scores = form.scores.stack;
  const std::int64_t end = form.scores.first + form.scores.width;
  if (form.joined) return {scores, end, scores.front().width() - end};
  const std::vector<Size> levels = scores.levels();
  const auto is_other = [&](const Rows& rows) {
    const auto holds_it = [&](const Stack& stack) {
      return std::ranges::count(stack.parts, rows.tensor, &Rows::tensor) > 0;
    };
    return !holds_it(scores) && !holds_it(form.distances.stack) && std::ranges::count(levels, rows.levels.front()) > 0;
  };
  const Stack others = aligned(stack_of(all, is_other), scores);
  return {others, 0, others.empty() ? 0 : others.front().width()};
}

std::string best_of(Decoder& decoder, const Part& part) {
  return part.of(decoder, decoder.best(part.stack.read(decoder)));
}

/// From the logits of the bins: the distances in cells to the left, top, right and bottom.
std::string reach_of(Decoder& decoder, const std::string& logits, std::int64_t bins) {
  Builder& build = decoder.build;
  const std::string odds = build.add("Softmax", {build.reshape(logits, {0, -1, bins})}, {{"axis", -1}});
  const std::string steps = build.reshape(decoder.count_to(bins), {bins, 1});
  return build.reshape(build.add("MatMul", {odds, steps}), {0, -1, 4});
}

Decoded decode_form(Decoder& decoder, const Form& form, const Grid& grid, float centre) {
  const std::string every = form.scores.stack.read(decoder);
  decoder.rank_by(form.scores.of(decoder, every), form.scores.stack.count());
  const std::string best = decoder.best(every);
  std::string scores = form.scores.of(decoder, best);
  if (form.scores.stack.front().columns[form.scores.first].kind == Kind::raw) scores = decoder.apply("Sigmoid", scores);

  const std::string logits = form.joined ? form.distances.of(decoder, best) : best_of(decoder, form.distances);
  const std::string reach = reach_of(decoder, logits, form.distances.width / 4);
  const Cells at = decoder.cells(grid);
  return {decoder.around(decoder.plus(at.places, centre), reach, at.strides), scores};
}

/// The distances run along the box's own axes, and the angle is (sigmoid - 0.25) * pi.
std::string decode_oriented(Decoder& decoder, const Form& form, const Grid& grid) {
  std::string shares = best_of(decoder, form.further);
  if (form.further.stack.front().columns[form.further.first].kind == Kind::raw)
    shares = decoder.apply("Sigmoid", shares);
  const std::string angles = decoder.times(decoder.plus(shares, -0.25F), std::numbers::pi_v<float>);
  const std::string reach = reach_of(decoder, best_of(decoder, form.distances), yolo_bins);
  const std::string before = decoder.take(reach, 0, 2);
  const std::string after = decoder.take(reach, 2, 4);
  const std::string offsets = decoder.times(decoder.minus(after, before), 0.5F);
  const std::string upright = decoder.times(decoder.build.gather(offsets, 2, {1, 0}), decoder.list({-1, 1}));
  const std::string turned = decoder.plus(decoder.times(offsets, decoder.apply("Cos", angles)),
                                          decoder.times(upright, decoder.apply("Sin", angles)));
  const Cells at = decoder.cells(grid);
  return decoder.join({decoder.times(decoder.plus(decoder.plus(at.places, 0.5F), turned), at.strides),
                       decoder.times(decoder.plus(before, after), at.strides), angles});
}

Head with_further_part(Head head, const Tail& tail, const Form& form, const Grid& grid) {
  if (form.further.width > 1)
    return with_raw_extras(head, tail, grid, form.further.width,
                           [form](Decoder& decoder) { return best_of(decoder, form.further); });
  // One more column may as well be the sum of the scores, as Rockchip's exports have.
  if (form.further.width == 0 || tail.graph().metadata_value("task") != "obb") return head;
  head.summary.oriented = true;
  head.candidates.extras = [form, grid](Decoder& decoder) {
    return DecodedExtras{{Extra::oriented, decode_oriented(decoder, form, grid)}};
  };
  head.candidates.decode = [form, grid](Decoder& decoder) {
    const std::string scores = decode_form(decoder, form, grid, 0).scores;
    const std::string boxes = decode_oriented(decoder, form, grid);
    return Decoded{
        BoxLayout{.centres = true}.corners(decoder, decoder.take(boxes, 0, 4), {}, decoder.take(boxes, 4, 5)), scores};
  };
  return head;
}

}  // namespace

std::optional<Head> recognise_gfl(const Tail& tail) {
  const std::vector<Rows> all = rows_of(tail);
  std::optional<Form> form = find_form(all);
  if (!form) return std::nullopt;
  const Rows& rows = form->scores.stack.front();
  const auto first = static_cast<int>(form->scores.first);
  const std::vector<int> columns =
      settle_class_columns(tail, {first, first + static_cast<int>(form->scores.width)}, first, rows.width());
  std::tie(form->scores.first, form->scores.width) = std::pair(columns[0], columns[1] - columns[0]);
  const Grid grid = grid_of(tail, form->scores.stack);
  Head head{{.family = "gfl",
             .title = "NanoDet",
             .classes = static_cast<int>(form->scores.width),
             .strides = grid.strides(),
             .class_columns = columns},
            conventions::arranged(conventions::imagenet, true, Fit::stretch)};
  const bool is_plus = form->joined && form->scores.first == 0;
  if (is_plus) {
    head.summary.title = "NanoDet-Plus";
  } else if (form->distances.width == 4 * yolo_bins) {
    head.summary.title = "Undecoded YOLOv8";
    head.convention = conventions::unit;
  } else if (tail.has({"HardSigmoid"})) {  // PicoDet is built on hard-swish and trained on RGB.
    head.summary.title = "PicoDet";
    head.convention = conventions::arranged(conventions::imagenet, false, Fit::stretch);
  }
  // NanoDet-Plus measures from the cell's corner.
  const float centre = tail.description().head.cell_offset.value_or(is_plus ? 0.F : 0.5F);
  head.summary.cell_offset = centre;
  head.candidates.decode = [form = *form, grid, centre](Decoder& decoder) {
    return decode_form(decoder, form, grid, centre);
  };
  head.candidates.rank_power = 1;
  if (first > 0) head.extra = rows.extra_from(columns[1]);
  head.variants = {{{.cell_offset = 0.5F - centre}}};
  if (is_plus || form->distances.width != 4 * yolo_bins) return head;
  form->further = further_part(all, *form);
  return with_further_part(head, tail, *form, grid);
}

}  // namespace detquant
