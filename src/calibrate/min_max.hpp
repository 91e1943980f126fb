#pragma once

#include <algorithm>
#include <map>

#include "core/workers.hpp"
#include "execute/samples.hpp"
#include "graph/links.hpp"

namespace detquant {

using Spans = std::map<std::string, std::ranges::minmax_result<float>>;

/// The lowest and highest value of each tensor over the samples, with 0 between them. It serves the tensors whose
/// sensitivity is not known.
Spans observe_min_max(const Graph& graph, const NameSet& tensors, const Samples& samples, const Workers& workers);

}  // namespace detquant
