#pragma once

#include "detector/image_input.hpp"
#include "detquant/compare.hpp"
#include "detquant/quantize.hpp"

namespace detquant {

/// Writes the page of `quantize --report`: its summary, and its model against the source on the images of its check.
void write_quantize_report(const QuantizeOptions& options, const QuantizeResult& result, const ImageSet& images,
                           const std::shared_ptr<const InputData>& data);

}  // namespace detquant
