#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/random.hpp"
#include "execute/stash.hpp"
#include "graph/operators.hpp"

namespace detquant {

/// What a float convolution gave at some places of one sample. The fit aims at these.
struct SampledOutputs {
  std::vector<std::int32_t> places;  ///< Flat over images, rows and columns.
  Kept values;                       ///< [filters, places]
};

/// How many places the fit of a convolution needs, over all samples.
std::size_t places_wanted(const ConvGeometry& conv);

/// Draws about `count` places, none twice. With gradients, half of the draw goes by their size, that is, to objects.
SampledOutputs sample_outputs(const Tensor& outputs, std::span<const float> gradients, std::size_t count,
                              Random& random, Stash& stash);

}  // namespace detquant
