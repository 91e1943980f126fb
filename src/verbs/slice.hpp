#pragma once

#include "core/fail.hpp"
#include "detquant/quantize.hpp"
#include "detquant/slice.hpp"

namespace detquant {

/// The options that quantize only the part between `from` and `to`. If the user gave no data for the tensors of `from`,
/// the float model makes it of their images, as files in `scratch`.
QuantizeOptions options_for_part(const QuantizeOptions& options, const std::filesystem::path& scratch,
                                 Warnings& warnings);

}  // namespace detquant
