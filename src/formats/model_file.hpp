#pragma once

#include <cstddef>

#include "detquant/sources.hpp"
#include "graph/graph.hpp"

namespace detquant {

/// Reads a model, or says what the file is instead and what to do about it.
Graph read_model(const ModelSource& source);

}  // namespace detquant
