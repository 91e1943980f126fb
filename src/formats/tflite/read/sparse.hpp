#pragma once

#include <optional>
#include <string_view>

#include "graph/graph.hpp"

namespace detquant::tflite {

/// How a pruned tensor is stored: as a tree with a level for each axis, and then for each axis that is cut into blocks.
struct Sparsity {
  struct Level {
    std::int64_t dense_size = 0;  ///< 0 for a level that lists its places, as compressed sparse rows do.
    Ints segments;
    Ints indices;
  };

  Ints order;      ///< The axis of each level. Those past the tensor's rank run within the blocks.
  Ints block_map;  ///< For each of those, the tensor's axis.
  std::vector<Level> levels;
};

/// Absent if the three do not fit each other.
std::optional<Tensor> densify(const Sparsity& sparsity, std::string_view values, DType dtype, const Shape& shape);

}  // namespace detquant::tflite
