// Decoded boxes, and classes apart from them: YOLO-NAS, an SSD with its priors inside, and what an NMS is handed.
// If the candidates are a transformer's queries, they need no NMS, and the two may share a tensor.
#include "detector/heads/box_layout.hpp"
#include "detector/heads/scores.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {
namespace {

using Kind = Column::Kind;

struct Pair {
  Rows boxes;
  Rows scores;
  Scoring scoring;
};

/// A query's box is a sigmoid's result. Unlike four scores, its centres lie all over even a blank image.
bool starts_with_box(const Rows& rows) {
  if (rows.shape.size() < 3 || rows.count < 2) return false;
  // What is still laid out as a map holds distances from each cell, as in a tracker, and no finished boxes.
  if (std::ranges::count(rows.shape, rows.count) == 0) return false;
  if (run_of(rows.columns, 0, Kind::computed) >= 4) return true;
  return rows.levels.empty() && run_of(rows.columns, 0, Kind::sigmoid) >= 4 &&
         std::min(rows.blank_mean(0), rows.blank_mean(1)) > 0.2;
}

std::optional<Pair> find_pair(const Tail& tail) {
  const std::vector<Rows> all = rows_of(tail);
  for (const Rows& boxes : all) {
    if (!starts_with_box(boxes)) continue;
    if (boxes.width() > 4) {
      const bool joined = boxes.levels.empty() && boxes.columns[3].maker != boxes.columns[4].maker;
      const std::optional<Scoring> scoring = joined ? find_scoring(boxes, 4) : std::nullopt;
      if (scoring && scoring->function != "Softmax") return Pair{boxes, boxes, *scoring};
      continue;
    }
    // Prefer finished scores to logits, then more classes, then the earlier output.
    std::optional<Pair> best;
    const std::vector<const Node*> behind = tail.nodes_behind(boxes.tensor);
    const auto rank = [](const Scoring& scoring) { return std::pair(scoring.function.empty(), scoring.classes); };
    for (const Rows& scores : all) {
      const bool belongs =
          scores.count == boxes.count && std::ranges::count(behind, tail.links().producer(scores.tensor)) == 0;
      const std::optional<Scoring> scoring = belongs ? find_scoring(scores) : std::nullopt;
      if (scoring && (!best || rank(*scoring) > rank(best->scoring))) best = Pair{boxes, scores, *scoring};
    }
    if (best) return best;
  }
  return std::nullopt;
}

Preprocess convention_of(const Tail& tail, const Pair& pair, BoxLayout layout) {
  const auto stretched = [](const Preprocess& scaling) { return conventions::arranged(scaling, false, Fit::stretch); };
  if (pair.boxes.levels.empty())
    return stretched(pair.scoring.has_background ? conventions::imagenet : conventions::unit);
  if (layout.normalised) return stretched(conventions::signed_unit);
  // PicoDet is built on hard-swish.
  return tail.has({"HardSigmoid"}) ? stretched(conventions::imagenet) : conventions::unit;
}

}  // namespace

std::optional<Head> recognise_boxes_and_scores(const Tail& tail) {
  const std::optional<Pair> pair = find_pair(tail);
  if (!pair) return std::nullopt;
  const bool queries = pair->boxes.levels.empty();
  const BoxLayout layout = find_layout(tail, pair->boxes, pair->boxes.columns[0].kind == Kind::sigmoid);
  const auto decode = [pair = *pair, layout, input = tail.input().size](Decoder& decoder) {
    const std::string scores = pair.scoring.apply(decoder, pair.scores.read(decoder));
    decoder.rank_by(scores, pair.scores.count);
    const std::string boxes = decoder.best(pair.boxes.read(decoder));
    return Decoded{layout.corners(decoder, pair.boxes.width() > 4 ? decoder.take(boxes, 0, 4) : boxes, input),
                   decoder.best(scores)};
  };
  return Head{summary_of(queries ? "detr" : "boxes-and-scores", queries ? "DETR" : "Boxes-and-scores",
                         pair->scoring.classes, tail, pair->boxes, layout),
              convention_of(tail, *pair, layout),
              {decode, queries ? Suppression::none : Suppression::per_class, 1}};
}

}  // namespace detquant
