#pragma once

#include "detector/image_input.hpp"
#include "detquant/quantize.hpp"
#include "runtime/engine.hpp"
#include "targets/target.hpp"

namespace detquant {

Target target_of(const QuantizeOptions& options);

/// Fails on flags that contradict each other or the target.
void check_target_options(const QuantizeOptions& options);

/// The type of the image input and the outputs.
DType io_type(const QuantizeOptions& options);

TargetRules rules_for(const QuantizeOptions& options, const ImageInput& input, const Preprocess& preprocess);

/// What checks and times the result.
Engine engine_for(const QuantizeOptions& options);

/// Fails if it is not installed.
std::string checking_runtime(const QuantizeOptions& options);

}  // namespace detquant
