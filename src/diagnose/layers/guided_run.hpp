#pragma once

#include <map>

#include "diagnose/layers/mapping.hpp"
#include "graph/graph.hpp"

namespace detquant {

/// A tensor of the converted model that stands for one of the source's.
struct Counterpart {
  std::string source;
  Mapping mapping;
};

/// By the converted model's names.
using Counterparts = std::map<std::string, Counterpart>;

/// A run in which each tensor that has a counterpart is replaced by it before it is read. What a layer then makes
/// differs from the counterpart by its own error alone.
struct GuidedRun {
  Tensors made;  ///< Of the tensors with a counterpart, as the source would hold them.
  Tensors held;  ///< Of all tensors, as their readers got them.

  /// Takes a tensor as its node made it.
  void take(const std::string& name, const Tensor& value, const Counterparts& counterparts, const Tensors& guide);
};

GuidedRun run_guided(const Graph& graph, const Tensors& inputs, const Counterparts& counterparts, const Tensors& guide);

}  // namespace detquant
