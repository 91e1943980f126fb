// Offsets from priors, and classes apart from them, as in SSD, RetinaNet, EfficientDet, UltraFace and RetinaFace. The
// priors are not in the graph. The older YuNet has landmarks after its offsets, and predicts each box's IoU as well.
#include "detector/heads/published_anchors.hpp"
#include "detector/heads/scores.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {
namespace {

struct PriorParts {
  Stack boxes;
  Stack scores;
  Stack overlaps;  ///< The predicted IoU, if there is one.
  bool has_landmarks = false;
};

std::optional<PriorParts> find_prior_parts(const std::vector<Rows>& all) {
  constexpr std::int64_t landmark_columns = 10;  // Five points of a face.
  const auto raw_of_width = [&](std::int64_t width) {
    return stack_of(all, [&](const Rows& rows) {
      return rows.width() == width && rows.all(Column::Kind::raw) && !find_scoring(rows);
    });
  };
  PriorParts parts{raw_of_width(4)};
  parts.has_landmarks = parts.boxes.empty() || !raw_of_width(landmark_columns).empty();
  if (parts.boxes.empty()) {
    parts.boxes = raw_of_width(4 + landmark_columns);
    parts.overlaps = aligned(stack_of(all, [](const Rows& rows) { return rows.width() == 1; }), parts.boxes);
    if (parts.overlaps.empty()) return std::nullopt;
  }
  const auto holds_classes = [&](const Rows& rows) {
    return find_scoring(rows).has_value() && (parts.overlaps.empty() || rows.width() > 1);
  };
  parts.scores = aligned(stack_of(all, holds_classes), parts.boxes);
  return parts.scores.empty() ? std::nullopt : std::optional(parts);
}

/// Face detectors with landmarks step by powers of two. The others divide the input evenly.
std::optional<Grid> grid_of_priors(const Tail& tail, const PriorParts& parts) {
  std::optional<Grid> grid = uneven_grid_of(tail, parts.boxes);
  if (!grid) return std::nullopt;
  const Grid evenly = evenly_spaced(*grid, tail.input().size);
  const std::vector<float>& said = tail.description().head.strides;
  if (parts.has_landmarks &&
      (said.empty() || said != evenly.strides() || said == Grid::of(parts.boxes.levels(), tail.input().size).strides()))
    return grid;
  return said.empty() || said == evenly.strides() ? evenly : grid;
}

Decoded decode_priors(Decoder& decoder, const PriorParts& parts, const Scoring& scoring, const Grid& grid,
                      const HeadSummary& head) {
  std::string every = scoring.apply(decoder, parts.scores.read(decoder));
  if (!parts.overlaps.empty()) {
    const std::string overlaps =
        decoder.build.add("Clip", {parts.overlaps.read(decoder), decoder.build.scalar(0), decoder.build.scalar(1)});
    every = decoder.apply("Sqrt", decoder.times(every, overlaps));
  }
  decoder.rank_by(every, parts.scores.count());
  std::string offsets = decoder.best(parts.boxes.read(decoder));
  if (parts.boxes.front().width() > 4) offsets = decoder.take(offsets, 0, 4);
  if (*head.y_first) offsets = decoder.build.gather(offsets, -1, {1, 0, 3, 2});
  offsets = decoder.times(offsets, decoder.list(head.variances));
  const Cells at = decoder.cells(grid);
  const std::string middles = decoder.times(decoder.plus(at.places, *head.cell_offset), at.strides);
  const std::string centres = decoder.plus(middles, decoder.times(decoder.take(offsets, 0, 2), at.anchors));
  const std::string sizes = decoder.times(decoder.apply("Exp", decoder.take(offsets, 2, 4)), at.anchors);
  return {decoder.corners(centres, sizes), decoder.best(every)};
}

/// TensorFlow's SSD trains a sigmoid for each class, and keeps a first column for the background all the same.
HeadDescription with_class_columns(const PublishedPriors& priors, const Scoring& scoring) {
  HeadDescription head = priors.head;
  const bool skips_first = priors.title == "TensorFlow SSD" && !scoring.has_background && scoring.classes > 1;
  const auto first = static_cast<int>(scoring.first);
  head.class_columns = {first + (skips_first ? 1 : 0), first + static_cast<int>(scoring.classes)};
  return head;
}

std::vector<HeadDescription> prior_variants(const std::vector<PublishedPriors>& published, const Scoring& scoring) {
  std::vector<HeadDescription> variants;
  for (const PublishedPriors& priors : published) variants.push_back(with_class_columns(priors, scoring));
  // For a fit to start from, where the priors are none of those.
  const HeadDescription first = variants.front();
  for (const bool y_first : {false, true}) {
    for (const std::vector<float>& variances : {first.variances, std::vector<float>(4, 1)})
      variants.push_back(overlaid(first, {.variances = variances, .y_first = y_first}));
  }
  return variants;
}

}  // namespace

std::optional<Head> recognise_ssd(const Tail& tail) {
  const std::optional<PriorParts> parts = find_prior_parts(rows_of(tail));
  std::optional<Grid> grid = parts ? grid_of_priors(tail, *parts) : std::nullopt;
  if (!grid) return std::nullopt;
  const HeadDescription& said = tail.description().head;
  Scoring scoring = *find_scoring(parts->scores.front());
  const std::vector<PublishedPriors> published = published_priors(*grid, tail.input().size);
  const std::vector<HeadDescription> variants = prior_variants(published, scoring);
  const auto named = std::ranges::find(published, said.anchors, [](const auto& priors) { return priors.head.anchors; });
  const PublishedPriors& nearest = named == published.end() ? published.front() : *named;
  const HeadDescription used = overlaid(with_class_columns(nearest, scoring), said);
  const std::vector<int> columns = settle_class_columns(tail, used.class_columns, 0, parts->scores.front().width());
  scoring = {scoring.function, columns[0], columns[1] - columns[0], true};

  Head head{{.family = "ssd",
             .title = parts->overlaps.empty() ? nearest.title : "Older YuNet",
             .classes = static_cast<int>(scoring.classes),
             .strides = grid->strides(),
             .anchors = settle_anchors(tail, *grid, used.anchors),
             .class_columns = columns,
             .cell_offset = used.cell_offset,
             .variances = used.variances,
             .y_first = used.y_first,
             .guess = said.anchors.empty() ? "its priors" : ""},
            conventions::arranged(conventions::signed_unit, false, Fit::stretch)};
  if (nearest.title == "RetinaFace") head.convention = conventions::arranged(conventions::caffe, true, Fit::corner);
  if (nearest.title == "RetinaNet") head.convention = conventions::arranged(conventions::imagenet, false, Fit::corner);
  if (!parts->overlaps.empty()) head.convention = conventions::arranged(conventions::bytes, true, Fit::stretch);
  head.candidates.decode = [parts = *parts, scoring, grid = *grid, summary = head.summary](Decoder& decoder) {
    return decode_priors(decoder, parts, scoring, grid, summary);
  };
  head.extra = parts->boxes.front().extra_from(4);
  head.variants = {variants};
  // OpenCV reads the older YuNet's widths with the variance of its centres.
  if (!parts->overlaps.empty()) head.variants.push_back({{.variances = {0.1F, 0.1F, 0.1F, 0.2F}}});
  return head;
}

}  // namespace detquant
