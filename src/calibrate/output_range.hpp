#pragma once

#include "calibrate/sensitivity.hpp"
#include "quant/activation_params.hpp"
#include "quant/rules.hpp"

namespace detquant {

/// Nothing after the last layer can make up for clipping, so an output gets more room than the images ask for.
constexpr float output_margin = 1.15F;

/// For a tensor that feeds the decode. It clips nothing but the logits of scores that are too low to count.
ActivationParams output_params(const FusedGraph& source, TensorId tensor, const TensorSensitivity& channels,
                               const QuantRules& rules);

}  // namespace detquant
