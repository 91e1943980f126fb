#include "formats/tflite/read/sparse.hpp"

#include <algorithm>

#include "graph/permute.hpp"

namespace detquant::tflite {
namespace {

/// A level's extent, and how far one of its steps moves in the dense tensor.
struct LevelStep {
  std::int64_t size = 0;
  std::int64_t stride = 0;
};

std::optional<std::vector<LevelStep>> steps_of(const Sparsity& sparsity, const Shape& shape) {
  const Ints axes = arange(0, std::ssize(shape) + std::ssize(sparsity.block_map));
  if (sparsity.block_map.size() > shape.size() || sparsity.levels.size() != axes.size() ||
      !std::ranges::is_permutation(sparsity.order, axes))
    return std::nullopt;
  std::vector<LevelStep> by_axis;
  for (auto size = shape.begin(); size != shape.end(); ++size)
    by_axis.push_back({*size, element_count({size + 1, shape.end()})});
  for (const std::int64_t axis : sparsity.block_map) {
    const auto level = std::ranges::find(sparsity.order, std::ssize(by_axis)) - sparsity.order.begin();
    const std::int64_t block = sparsity.levels[level].dense_size;
    if (axis < 0 || axis >= std::ssize(shape) || block < 1 || by_axis[axis].size % block != 0) return std::nullopt;
    by_axis.push_back({block, by_axis[axis].stride});
    by_axis[axis] = {by_axis[axis].size / block, by_axis[axis].stride * block};
  }
  std::vector<LevelStep> steps;
  for (const std::int64_t axis : sparsity.order) steps.push_back(by_axis[axis]);
  return steps;
}

/// From where each node of one level starts in the dense tensor, the same for the next level.
std::optional<Ints> descend(const Ints& parents, const Sparsity::Level& level, LevelStep step, std::int64_t most) {
  Ints children;
  const bool is_dense = level.dense_size > 0;
  if (is_dense ? level.dense_size != step.size : level.segments.size() <= parents.size()) return std::nullopt;
  for (std::size_t parent = 0; parent < parents.size(); ++parent) {
    const auto [first, end] = is_dense ? std::pair<std::int64_t, std::int64_t>(0, step.size)
                                       : std::pair(level.segments[parent], level.segments[parent + 1]);
    if (first < 0 || (!is_dense && end > std::ssize(level.indices)) || std::ssize(children) + end - first > most)
      return std::nullopt;
    for (std::int64_t at = first; at < end; ++at) {
      const std::int64_t index = is_dense ? at : level.indices[at];
      if (index < 0 || index >= step.size) return std::nullopt;
      children.push_back(parents[parent] + index * step.stride);
    }
  }
  return children;
}

}  // namespace

std::optional<Tensor> densify(const Sparsity& sparsity, std::string_view values, DType dtype, const Shape& shape) {
  const std::optional<std::vector<LevelStep>> steps = steps_of(sparsity, shape);
  std::optional<Ints> places = steps ? std::optional(Ints{0}) : std::nullopt;
  for (std::size_t level = 0; places && level < steps->size(); ++level)
    places = descend(*places, sparsity.levels[level], (*steps)[level], element_count(shape));
  const std::size_t size = size_of(dtype);
  if (!places || places->size() * size != values.size()) return std::nullopt;
  Tensor dense(dtype, shape);
  for (std::size_t index = 0; index < places->size(); ++index)
    values.copy(reinterpret_cast<char*>(dense.writable_bytes().data()) + (*places)[index] * size, size, index * size);
  return dense;
}

}  // namespace detquant::tflite
