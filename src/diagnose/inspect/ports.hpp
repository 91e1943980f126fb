#pragma once

#include <vector>

#include "chain/chain.hpp"
#include "detector/preprocess/image_input.hpp"
#include "detquant/chain.hpp"
#include "detquant/port.hpp"

namespace detquant {

/// The graph's inputs or outputs as it declares them. `input`, if known, adds the image's layout and what the others
/// get.
std::vector<Port> describe_ports(const Graph& graph, const std::vector<Value>& values, const ImageInput* input);

std::vector<ChainPart> describe_parts(const Chain& chain);

}  // namespace detquant
