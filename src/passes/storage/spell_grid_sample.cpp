// GridSample(x, grid)   becomes   four Gathers from x, and the linear mix of them
// TFLite has no such operator, and gradients pass through these. The maps get a frame of zeros, and positions beyond it
// are moved onto it, so no cell needs a test of its own.
#include <utility>

#include "graph/edit.hpp"
#include "passes/storage/storage.hpp"

namespace detquant {
namespace {

class GridSampler {
 public:
  GridSampler(Builder& build, const Node& node, const Shapes& shapes)
      : build_(build), node_(node), maps_(shapes.at(node.inputs[0]).shape), result_(shapes.at(node.output()).shape) {}

  void add() {
    const std::string framed = build_.add("Pad", {node_.inputs[0], build_.integers({0, 0, 1, 1, 0, 0, 1, 1})});
    const std::string cells = build_.reshape(build_.transpose(framed, {0, 2, 3, 1}), {-1, maps_[1]});
    const auto [column, across] = cell_and_share(0);
    const auto [row, down] = cell_and_share(1);
    const std::int64_t width = maps_[3] + 2;
    std::vector<std::int32_t> starts;
    for (std::int64_t map = 0; map < maps_[0]; ++map)
      starts.push_back(static_cast<std::int32_t>(map * (maps_[2] + 2) * width));
    const std::string within = build_.add("Add", {times(row, static_cast<float>(width)), column});
    const std::string first = build_.add("Add", {build_.cast(build_.reshape(within, {maps_[0], -1}), DType::int32),
                                                 build_.constant(Tensor({maps_[0], 1}, starts))});
    const auto neighbour = [&](std::int64_t offset) {
      const std::string step = build_.constant(Tensor::scalar(static_cast<std::int32_t>(offset)));
      return build_.add("Gather", {cells, offset == 0 ? first : build_.add("Add", {first, step})});
    };
    const std::string upper = mix(neighbour(0), neighbour(1), across);
    const std::string lower = mix(neighbour(width), neighbour(width + 1), across);
    build_.transpose(build_.reshape(mix(upper, lower, down), {result_[0], result_[2], result_[3], result_[1]}),
                     {0, 3, 1, 2}, node_.output());
  }

 private:
  std::string times(const std::string& tensor, float factor) {
    return build_.add("Mul", {tensor, build_.scalar(factor)});
  }

  std::string mix(const std::string& one, const std::string& other, const std::string& share) {
    return build_.add("Add", {one, build_.add("Mul", {build_.add("Sub", {other, one}), share})});
  }

  /// Along x (0) or y (1): the framed cell before each position, and how far the position lies towards the next.
  std::pair<std::string, std::string> cell_and_share(std::int64_t axis) {
    const auto size = static_cast<float>(maps_[3 - axis]);
    const float reach = (node_.integer("align_corners", 0) != 0 ? size - 1 : size) / 2;
    const std::string given = build_.reshape(build_.slice(node_.inputs[1], 3, axis, axis + 1), {maps_[0], -1, 1});
    const std::string free = build_.add("Add", {times(given, reach), build_.scalar((size + 1) / 2)});
    const float inset = node_.text("padding_mode", "zeros") == "border" ? 1 : 0;
    const std::string position = build_.add("Clip", {free, build_.scalar(inset), build_.scalar(size + 1 - inset)});
    // Unlike a Min, this gives a cell of the map even for a position that is not a number.
    const std::string is_inside = build_.add("Less", {position, build_.scalar(size)});
    const std::string cell = build_.add("Floor", {build_.add("Where", {is_inside, position, build_.scalar(size)})});
    return {cell, build_.add("Sub", {position, cell})};
  }

  Builder& build_;
  const Node& node_;
  Shape maps_;
  Shape result_;
};

}  // namespace

void spell_grid_sample(Graph& graph, const Shapes& shapes) {
  Builder build(graph);
  for (const Node& node : graph.nodes) {
    if (node.is("GridSample") && shapes.at(node.output()).is_feature_map() &&
        node.text("mode", "linear").ends_with("linear") && node.text("padding_mode", "zeros") != "reflection")
      GridSampler(build, node, shapes).add();
  }
  build.finish();
}

}  // namespace detquant
