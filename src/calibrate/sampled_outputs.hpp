#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"
#include "execute/activation_cache.hpp"
#include "quant/linear_view.hpp"

namespace detquant {

/// What a float layer gave at some places of one sample. GPTQ fits the quantized layer to these.
struct SampledOutputs {
  std::vector<std::int32_t> places;  ///< Flat over images, rows and columns.
  CachedTensor values;               ///< [filters, places], in 16 bits, since a large model has gigabytes of them.
  std::vector<float> scales;         ///< For each filter.
};

/// How many places the fit of a layer needs, over all samples.
std::size_t places_wanted(const LinearView& layer);

/// Draws about `count` places of a feature map, none twice. With gradients, half of the draw goes by their size, which
/// is largest on objects.
SampledOutputs sample_outputs(const Tensor& outputs, std::span<const float> gradients, std::size_t count,
                              Random& random, ActivationCache& cache);

}  // namespace detquant
