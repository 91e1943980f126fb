#pragma once

#include "core/fail.hpp"
#include "detquant/preprocess.hpp"
#include "graph/graph.hpp"

namespace detquant {

/// Gives a graph that is to be written as TFLite what Ultralytics expects of that format, if the model is one of
/// theirs: coordinates in 0..1, mask prototypes with their channels last, and its metadata in a packed file.
/// Returns whether the outputs changed.
bool suit_to_ultralytics(Graph& graph, Size input, Warnings& warnings);

}  // namespace detquant
