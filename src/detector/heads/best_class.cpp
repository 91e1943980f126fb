// Every candidate with a decoded box, the score of its best class, and that class, as DeepStream takes them: in one
// tensor or in three. Objectness may have a column of its own. An ArgMax gives the class, and so their number.
#include "detector/heads/box_layout.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {
namespace {

/// A box, at most objectness and a score, and then the class.
constexpr std::int64_t last_label_column = 6;

/// One column of an output, for every candidate.
struct OutputColumn {
  std::string tensor;
  std::optional<Rows> rows;  ///< Absent if the tensor holds nothing else.
  std::int64_t column = 0;

  std::string read(Decoder& decoder, std::int64_t count) const {
    if (rows) return decoder.take(rows->read(decoder), column, column + 1);
    return decoder.build.reshape(decoder.floats(tensor, std::nullopt), {-1, count, 1});
  }
};

struct BestClassParts {
  OutputColumn label;
  std::vector<OutputColumn> factors;  ///< Of the score.
  const Node* choice = nullptr;
  std::int64_t end = 4;  ///< The first column of the boxes' tensor that is not read.
};

bool is_choice(const Node* node) { return node && node->is("ArgMax"); }

BestClassParts parts_beside(const Rows& rows) {
  BestClassParts parts;
  for (std::int64_t column = 4; column < std::min(rows.width(), last_label_column + 1); ++column) {
    if (parts.choice && !parts.factors.empty()) break;
    parts.end = column + 1;
    if (is_choice(rows.columns[column].maker)) {
      parts.choice = rows.columns[column].maker;
      parts.label = {rows.tensor, rows, column};
    } else {
      parts.factors.push_back({rows.tensor, rows, column});
    }
  }
  return parts;
}

void add_parts_apart(const Tail& tail, const Rows& boxes, BestClassParts& parts) {
  for (const std::string& output : tail.outputs) {
    if (element_count(tail.shape(output)) != boxes.batch * boxes.count) continue;
    const std::vector<const Node*> behind = tail.nodes_behind(output);
    const auto choice = std::ranges::find_if(behind, is_choice);
    if (choice != behind.end() && std::ranges::count(behind, "GatherElements", &Node::op) == 0) {
      std::tie(parts.choice, parts.label) = std::pair(*choice, OutputColumn{output});
    } else {
      parts.factors.push_back({output});
    }
  }
}

}  // namespace

std::optional<Head> recognise_best_class(const Tail& tail) {
  if (!tail.has({"ArgMax"})) return std::nullopt;
  const std::vector<Rows> all = rows_of(tail);
  const auto boxes = std::ranges::find_if(all, [](const Rows& rows) {
    return rows.shape.size() == 3 && rows.width() >= 4 && !is_choice(rows.columns[0].maker);
  });
  if (boxes == all.end()) return std::nullopt;
  BestClassParts parts = parts_beside(*boxes);
  if (!parts.choice) add_parts_apart(tail, *boxes, parts);
  if (!parts.choice || parts.factors.empty()) return std::nullopt;
  const Shape& chosen_from = tail.shape(parts.choice->inputs[0]);
  const std::int64_t classes = chosen_from[parts.choice->axis(0, chosen_from.size())];

  const BoxLayout layout = find_layout(tail, *boxes);
  const auto decode = [boxes = *boxes, label = parts.label, factors = parts.factors, classes, layout,
                       input = tail.input().size](Decoder& decoder) {
    std::string scores = factors.front().read(decoder, boxes.count);
    for (const OutputColumn& factor : std::span(factors).subspan(1))
      scores = decoder.times(scores, factor.read(decoder, boxes.count));
    decoder.rank_by(scores, boxes.count);
    return Decoded{layout.corners(decoder, decoder.take(decoder.best(boxes.read(decoder)), 0, 4), input),
                   decoder.spread(decoder.best(scores), decoder.best(label.read(decoder, boxes.count)), classes)};
  };
  return Head{.summary = summary_of("best-class", "Best-class", classes, tail, *boxes, layout),
              .convention = conventions::unit,
              .candidates = {decode, boxes->levels.empty() ? Suppression::none : Suppression::per_class},
              .extra = boxes->extra_from(parts.end)};
}

}  // namespace detquant
