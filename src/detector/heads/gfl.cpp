// Generalized Focal Loss, as in NanoDet and PicoDet. Each level has two outputs: class scores, and for each side of the
// box the logits of its distance from the cell's centre, in cells.
#include <numeric>

#include "detector/conventions.hpp"
#include "detector/heads/rows.hpp"

namespace detquant {
namespace {

struct Level {
  Rows scores;
  Rows distances;
};

bool all_columns(const Rows& rows, Column::Kind kind) {
  return run_of(rows.columns, 0, kind) == std::ssize(rows.columns);
}

std::vector<Level> pair_outputs(const Tail& tail) {
  std::vector<Rows> outputs;
  for (const Value& output : tail.graph().outputs) {
    if (auto rows = as_rows(tail, output.name); rows && rows->anchors == 1) outputs.push_back(*rows);
  }
  std::vector<Level> levels;
  for (const Rows& scores : outputs) {
    const auto distances = std::ranges::find_if(outputs, [&](const Rows& rows) {
      return rows.levels == scores.levels && all_columns(rows, Column::Kind::raw) && rows.columns.size() % 4 == 0 &&
             rows.columns.size() > 4;
    });
    if (all_columns(scores, Column::Kind::sigmoid) && distances != outputs.end())
      levels.push_back({scores, *distances});
  }
  return levels.size() * 2 == tail.graph().outputs.size() ? levels : std::vector<Level>{};
}

std::string level_boxes(Builder& builder, const Rows& distances, Size input) {
  std::vector<float> bins(distances.columns.size() / 4);
  std::iota(bins.begin(), bins.end(), 0.F);
  const std::string logits = builder.reshape(distances.read(builder), {0, -1, std::ssize(bins)});
  const std::string odds = builder.add("Softmax", {logits}, {{"axis", -1}});
  const std::string mean = builder.add("MatMul", {odds, builder.constant(Tensor({std::ssize(bins), 1}, bins))});
  const std::string reach = builder.reshape(mean, {0, -1, 4});
  const std::string centres = cell_places(builder, distances.levels, 0.5F);
  const std::string strides = cell_strides(builder, distances.levels, input);
  return builder.concat({builder.add("Mul", {builder.add("Sub", {centres, take(builder, reach, 0, 2)}), strides}),
                         builder.add("Mul", {builder.add("Add", {centres, take(builder, reach, 2, 4)}), strides})},
                        2);
}

}  // namespace

std::optional<Head> recognise_gfl(const Tail& tail) {
  const std::vector<Level> levels = pair_outputs(tail);
  if (levels.empty()) return std::nullopt;
  const auto decode = [levels, input = tail.input()](Builder& builder) {
    Names boxes;
    Names scores;
    for (const Level& level : levels) {
      boxes.push_back(level_boxes(builder, level.distances, input));
      scores.push_back(level.scores.read(builder));
    }
    return Decoded{builder.concat(boxes, 1), builder.concat(scores, 1)};
  };
  // PicoDet is built on hard-swish and trained on RGB. NanoDet has neither.
  const bool picodet = std::ranges::any_of(tail.graph().nodes, [](const Node& node) { return node.is("HardSigmoid"); });
  return Head{{"gfl", picodet ? "PicoDet" : "NanoDet", static_cast<int>(levels.front().scores.columns.size())},
              conventions::arranged(conventions::imagenet, !picodet, Fit::stretch),
              Suppression::per_class,
              decode};
}

}  // namespace detquant
