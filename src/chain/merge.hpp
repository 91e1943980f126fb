#pragma once

#include "chain/chain.hpp"
#include "runtime/engine.hpp"

namespace detquant {

/// A chain as one graph. A part's tensors and nodes are called PART.NAME there. An outer input or output keeps its own
/// name if that is unique; else an input takes its part's name, if that has only one.
struct Merged {
  Graph graph;
  std::map<PartPort, std::string> names;  ///< For each input and output of each part.
};

enum class Joints {
  plain,
  marked,  ///< So that `split_at_joints` finds them after any pass.
};

/// Fails if an output does not fit the input that it feeds.
Merged merge(const Chain& chain, Joints joints, Warnings& warnings);

/// The engine, set to run the parts in turn as they are.
Engine running_parts(Engine engine, const Chain& chain);

}  // namespace detquant
