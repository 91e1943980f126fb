// ST's SSD: class scores, the priors themselves as corners in 0..1, and how far each side lies from its prior's, in
// shares of the prior's size.
#include "detector/anatomy.hpp"
#include "detector/heads/box_layout.hpp"
#include "detector/heads/scores.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {
namespace {

bool holds_corner_priors(const Tail& tail, const Rows& rows) {
  constexpr float furthest = 2;  // Priors are normalised, but may overhang the input.
  if (rows.width() != 4 || !rows.levels.empty() || rows.count < 2) return false;
  const auto is_layer = [&](const Node* node) { return is_learned(tail.graph(), tail.links(), *node); };
  if (std::ranges::any_of(tail.nodes_behind(rows.tensor), is_layer)) return false;
  for (std::int64_t row = 0; row < rows.count; ++row) {
    if (rows.blank(row, 2) < rows.blank(row, 0) || rows.blank(row, 3) < rows.blank(row, 1)) return false;
    if (rows.blank(row, 2) > furthest) return false;
  }
  return true;
}

}  // namespace

std::optional<Head> recognise_corner_priors(const Tail& tail) {
  const std::vector<Rows> all = rows_of(tail);
  const auto priors = std::ranges::find_if(all, [&](const Rows& rows) { return holds_corner_priors(tail, rows); });
  if (priors == all.end()) return std::nullopt;
  const Stack boxes = stack_of(
      all, [](const Rows& rows) { return rows.width() == 4 && rows.all(Column::Kind::raw) && !find_scoring(rows); });
  const Stack scores = aligned(stack_of(all, [](const Rows& rows) { return find_scoring(rows).has_value(); }), boxes);
  if (scores.empty() || boxes.count() != priors->count) return std::nullopt;
  const Scoring scoring = *find_scoring(scores.front());

  const auto decode = [boxes, scores, scoring, priors = *priors, input = tail.input().size](Decoder& decoder) {
    const std::string every = scoring.apply(decoder, scores.read(decoder));
    decoder.rank_by(every, scores.count());
    const std::string corners = decoder.best(priors.read(decoder));
    const std::string sizes = decoder.minus(decoder.take(corners, 2, 4), decoder.take(corners, 0, 2));
    const std::string moves = decoder.times(decoder.best(boxes.read(decoder)), decoder.join({sizes, sizes}));
    return Decoded{BoxLayout{.normalised = true}.corners(decoder, decoder.plus(corners, moves), input),
                   decoder.best(every)};
  };
  return Head{{.family = "st-ssd",
               .title = "ST SSD",
               .classes = static_cast<int>(scoring.classes),
               .strides = Grid::of(boxes.levels(), tail.input().size).strides()},
              conventions::arranged(conventions::signed_unit, false, Fit::stretch),
              {decode}};
}

}  // namespace detquant
