#include "detector/postprocess/grid.hpp"

#include <cmath>
#include <numeric>

namespace detquant {

Anchors scaled_anchors(Anchors anchors, float across, float down) {
  for (std::vector<float>& level : anchors) {
    for (std::size_t side = 0; side < level.size(); ++side)
      level[side] = std::max(1.F, std::round(100 * level[side] * (side % 2 == 0 ? across : down))) / 100;
  }
  return anchors;
}

Grid Grid::of(const std::vector<Size>& levels, Size input) {
  const auto stride = [](int pixels, int cells) {
    return std::exp2(std::round(std::log2(static_cast<float>(pixels) / cells)));
  };
  Grid grid;
  for (const Size level : levels)
    grid.levels.push_back({level, {stride(input.width, level.width), stride(input.height, level.height)}});
  return grid;
}

std::vector<std::size_t> Grid::by_stride() const {
  std::vector<std::size_t> order(levels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(),
                           [&](std::size_t level) { return levels[level].cells.width * levels[level].cells.height; });
  return order;
}

std::vector<float> Grid::strides() const {
  std::vector<float> across;
  for (const std::size_t level : by_stride()) across.push_back(levels[level].stride[0]);
  return across;
}

bool Grid::takes(const Anchors& anchors) const {
  return std::ranges::equal(by_stride(), anchors, [&](std::size_t level, const std::vector<float>& sides) {
    return 2 * levels[level].anchors.size() == sides.size();
  });
}

Tensor Grid::table() const {
  std::vector<float> values;
  for (const auto& [cells, stride, anchors] : levels) {
    const std::size_t count = static_cast<std::size_t>(cells.width) * cells.height;
    for (std::size_t index = 0; index < count * anchors.size(); ++index) {
      const std::size_t cell = anchors_first ? index % count : index / anchors.size();
      const std::size_t row = cell / cells.width;
      const Pair& anchor = anchors[anchors_first ? index / count : index % anchors.size()];
      values.insert(values.end(), {static_cast<float>(cell % cells.width), static_cast<float>(row), stride[0],
                                   stride[1], anchor[0], anchor[1]});
    }
  }
  return {{std::ssize(values) / 6, 6}, values};
}

}  // namespace detquant
