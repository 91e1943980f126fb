// The best detections, chosen by TopK with no NMS: corners in pixels, a score and a class. YOLOv10 and YOLO26 write
// them.
#include <numeric>

#include "detector/conventions.hpp"
#include "detector/heads/rows.hpp"

namespace detquant {

std::optional<Head> recognise_end_to_end(const Tail& tail) {
  const std::string output = tail.graph().outputs.front().name;
  const Shape& shape = tail.shape(output);
  const std::vector<const Node*> nodes = tail.nodes_behind(output);
  const std::int64_t cells = cell_count(tail.levels_behind(output));
  const auto find = [&](const char* op) { return std::ranges::find(nodes, op, &Node::op); };
  if (shape.size() != 3 || shape[2] < 6 || cells == 0 || find("TopK") == nodes.end() || find("Sigmoid") == nodes.end())
    return std::nullopt;
  // The sigmoid's result holds every class of every cell, unless each level has a sigmoid of its own.
  const std::string scores = (*find("Sigmoid"))->output();
  const std::int64_t score_cells = cell_count(tail.levels_behind(scores));
  const std::int64_t classes = score_cells == 0 ? 0 : element_count(tail.shape(scores)) / shape[0] / score_cells;
  if (classes == 0) return std::nullopt;

  const auto decode = [output, classes](Builder& builder) {
    const std::string all = as_floats(builder, output);
    std::vector<float> labels(classes);
    std::iota(labels.begin(), labels.end(), 0.F);
    const std::string is_label = builder.add(
        "Equal", {builder.add("Round", {take(builder, all, 5, 6)}), builder.constant(Tensor::list(labels))});
    return Decoded{take(builder, all, 0, 4),
                   builder.add("Mul", {as_floats(builder, is_label), take(builder, all, 4, 5)})};
  };
  return Head{
      {"end-to-end", "End-to-end YOLO", static_cast<int>(classes)}, conventions::unit, Suppression::none, decode};
}

}  // namespace detquant
