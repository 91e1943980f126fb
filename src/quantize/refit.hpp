#pragma once

#include "quantize/filters.hpp"
#include "quantize/methods.hpp"
#include "quantize/moments.hpp"

namespace detquant {

/// Whole weights that bring a convolution's outputs on the quantized stream closest to the float model's, so that it
/// also corrects what the layers before it got wrong.
RoundedFilters refit(const Filters& filters, const Patches& patches, const Encoding& output, const CodeLimits& limits,
                     const Methods& methods, const Workers& workers);

}  // namespace detquant
