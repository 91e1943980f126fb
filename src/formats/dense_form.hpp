#pragma once

#include <optional>

#include "graph/graph.hpp"

// A model with a sparse head has no tensor with every candidate, which all our work on a detector needs. So its
// metadata keeps the nodes of the dense head that it replaced.
namespace detquant {

/// The two have the same outputs, and a tensor's name means the same in both but for those.
void record_dense_form(Graph& sparse, const Graph& dense);

/// Absent if there is no record, or the model has been edited since.
std::optional<Graph> dense_form(const Graph& sparse);

}  // namespace detquant
