// The best detections, chosen by TopK with no NMS: corners in pixels, a score and a class. YOLOv10 and YOLO26 write
// them. A turned box has a centre and a size instead, and its angle comes last.
#include "detector/heads/box_layout.hpp"
#include "detector/heads/extras.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {

std::optional<Head> recognise_end_to_end(const Tail& tail) {
  if (tail.outputs.empty() || tail.has({"NonMaxSuppression"})) return std::nullopt;
  const std::string output = tail.outputs.front();
  const Shape& shape = tail.shape(output);
  const std::vector<const Node*> nodes = tail.nodes_behind(output);
  const auto find = [&](const char* op) { return std::ranges::find(nodes, op, &Node::op); };
  if (shape.size() != 3 || shape[2] < 6 || find("TopK") == nodes.end()) return std::nullopt;
  // The last TopK reads the scores. Their sigmoid holds every class of every cell, or of one level's.
  const std::vector<const Node*> ranked = tail.nodes_behind((*find("TopK"))->inputs[0]);
  std::int64_t classes = 0;
  for (const Node* node : ranked) {
    const std::int64_t cells = node->is("Sigmoid") ? cell_count(tail.levels_behind(node->output())) : 0;
    if (cells > 0) classes = std::max(classes, element_count(tail.shape(node->output())) / shape[0] / cells);
  }
  const std::vector<Rows> all = rows_of(tail);
  if (classes == 0 || all.empty() || all.front().tensor != output) return std::nullopt;
  Rows rows = all.front();
  rows.transposed = false;
  rows.count = shape[1];
  rows.columns.resize(shape[2]);
  for (std::int64_t row = 0; row < rows.count; ++row) {
    const float score = rows.blank(row, 4);
    const float label = rows.blank(row, 5);
    if (!rows.qparams && (score < 0 || score > 1 || label != static_cast<float>(static_cast<int>(label))))
      return std::nullopt;
  }

  const bool turned = shape[2] == 7 && find("Cos") != nodes.end();
  // The rows are in the order of their scores, which says nothing of where x lies.
  Rows unordered = rows;
  unordered.levels.clear();
  const BoxLayout layout = find_layout(tail, unordered, turned);
  const auto decode = [rows, classes, layout, turned, input = tail.input().size](Decoder& decoder) {
    const std::string best = decoder.best_by(rows.read(decoder), 4, 5, rows.count);
    return Decoded{layout.corners(decoder, decoder.take(best, 0, 4), input, turned ? decoder.take(best, 6, 7) : ""),
                   decoder.spread(decoder.take(best, 4, 5), decoder.take(best, 5, 6), classes)};
  };
  Head head{
      summary_of("end-to-end", turned ? "Oriented end-to-end YOLO" : "End-to-end YOLO", classes, tail, rows, layout),
      conventions::unit,
      {decode, Suppression::none}};
  head.summary.selection = "topk";
  return turned ? with_angles(head, tail, rows, layout) : with_extras(head, tail, rows, 6, rows.width());
}

}  // namespace detquant
