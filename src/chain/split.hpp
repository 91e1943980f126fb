#pragma once

#include <functional>

#include "chain/merge.hpp"

namespace detquant {

/// Where a part meets another.
struct JointEnd {
  PartPort source;  ///< The output of the source chain that flows here.
  PartPort target;  ///< An input that it feeds there.
  bool is_input = false;
  std::size_t index = 0;  ///< Among the part's inputs, or its outputs.
};

/// Cuts a graph that was made from a merged chain with marked joints. A part that has no work left is dropped.
/// `finish_end` gives each end its type, and may add nodes there. The parts have no files yet.
Chain split_at_joints(const Graph& graph, const Chain& source, const Merged& merged,
                      const std::function<void(Graph&, const JointEnd&)>& finish_end);

/// The joints that are left in such a graph, each with the input that it feeds.
std::map<PartPort, const Node*> joints_in(const Graph& graph);

}  // namespace detquant
