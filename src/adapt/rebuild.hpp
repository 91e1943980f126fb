#pragma once

#include <map>

#include "adapt/axis.hpp"

namespace detquant {

/// What a rebuild starts from.
struct AxisChanges {
  Tensors old_inputs;
  Tensors new_inputs;
  /// Tensors of which only some entries along one axis are to be made, with that axis's index.
  std::map<std::string, std::pair<std::size_t, Axis>> narrowed;
  std::string purpose;  ///< For messages, such as "be resized to 640x384".
};

struct Rebuilt {
  Graph graph;
  bool has_new_grids = false;  ///< A constant was continued along rows or columns.
};

/// Carries the changes through a graph whose shape arithmetic is folded, and rewrites each constant that depends on
/// them: shapes, sizes, the bounds of slices, and grids. Fails, and names the node, where it cannot.
Rebuilt rebuild(const Graph& graph, const AxisChanges& changes);

}  // namespace detquant
