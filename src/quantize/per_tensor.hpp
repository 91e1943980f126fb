#pragma once

#include "quantize/design.hpp"

namespace detquant {

/// Gives each convolution's weights one step. Where a filter is too large for it, its output channel's factor grows,
/// which hands the difference on to the layers that read that channel: equalisation across layers.
void share_weight_scales(const Problem& problem, Design& design);

}  // namespace detquant
