// One row a cell: a box in pixels and class scores, with no objectness. YOLOv5u, v8, v9, 11 and 12 write them.
#include "detector/conventions.hpp"
#include "detector/heads/rows.hpp"

namespace detquant {
namespace {

/// A size is one predicted side less another, while corners need only a grid point less a prediction.
bool gives_sizes(const Tail& tail, const std::string& output) {
  return std::ranges::any_of(tail.nodes_behind(output), [&](const Node* node) {
    const auto predicted = [&](const std::string& input) { return !tail.levels_behind(input).empty(); };
    if (!node->is("Sub") || !std::ranges::all_of(node->inputs, predicted)) return false;
    // A softmax that is written out starts with such a Sub too.
    return !tail.nodes_behind(node->inputs[1]).front()->is("ReduceMax");
  });
}

}  // namespace

std::optional<Head> recognise_yolov8(const Tail& tail) {
  const std::optional<Rows> rows = find_rows(tail);
  if (!rows || rows->anchors != 1 || run_of(rows->columns, 0, Column::Kind::computed) != 4) return std::nullopt;
  const std::int64_t classes = run_of(rows->columns, 4, Column::Kind::sigmoid);
  if (classes == 0) return std::nullopt;

  const auto decode = [rows = *rows, classes, sizes = gives_sizes(tail, rows->tensor)](Builder& builder) {
    const std::string all = rows.read(builder);
    return Decoded{
        sizes ? corners(builder, take(builder, all, 0, 2), take(builder, all, 2, 4)) : take(builder, all, 0, 4),
        take(builder, all, 4, 4 + classes)};
  };
  return Head{{"yolov8", "YOLOv8", static_cast<int>(classes)}, conventions::unit, Suppression::per_class, decode};
}

}  // namespace detquant
