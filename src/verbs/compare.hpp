#pragma once

#include "detector/preprocess/image_input.hpp"
#include "detquant/compare.hpp"
#include "detquant/quantize.hpp"

namespace detquant {

/// The page of `quantize --report`: its summary, and the model that it has `written` against the source, on the
/// validation images.
std::string quantize_report(const QuantizeOptions& options, const QuantizeResult& result, const ModelSource& written,
                            const ImageSet& images, const std::shared_ptr<const InputData>& data);

}  // namespace detquant
