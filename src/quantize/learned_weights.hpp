#pragma once

#include <optional>

#include "quantize/filters.hpp"
#include "transform/normalise.hpp"

namespace detquant {

/// A batch normalisation may have been folded into the float weights since. It goes into the scales, and its sign into
/// the codes.
WeightCodes with_folded_gains(WeightCodes learned, std::span<const float> weights);

/// A convolution's learned codes, for an input with this scale. Absent if it has none that int8 can hold.
std::optional<RoundedFilters> learned_filters(const Body& body, const Step& conv, const LearnedScales& learned,
                                              float input_scale);

}  // namespace detquant
