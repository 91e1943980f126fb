#pragma once

#include "data/image_set.hpp"
#include "detquant/compare.hpp"
#include "detquant/quantize.hpp"

namespace detquant {

/// Writes the page of `quantize --report`: its summary, and its model against the source on the images of its check.
void write_quantize_report(const QuantizeOptions& options, const QuantizeResult& result, const ImageSet& images);

}  // namespace detquant
