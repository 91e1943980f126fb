#pragma once

#include "detquant/halves.hpp"
#include "report/json.hpp"
#include "report/page.hpp"

namespace detquant {

/// What runs in FP16, and what stays in FP32 and why.
void add_fp16(Page& page, const HalfSummary& fp16, std::size_t images);

/// For those of a quantized model.
void add_float_layers(Page& page, const HalfSummary& fp16);
Json json_of(const HalfSummary& fp16);

}  // namespace detquant
