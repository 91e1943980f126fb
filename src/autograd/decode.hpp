#pragma once

#include "detector/head.hpp"

namespace detquant {

/// Adds the head's candidates to the graph's outputs, in a form that gradients can pass.
Decoded add_decode(Graph& graph, const Head& head);

/// The same for its key points or masks, after that.
DecodedExtras add_extras(Graph& graph, const Head& head);

}  // namespace detquant
