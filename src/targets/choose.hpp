#pragma once

#include "targets/target.hpp"

// What the options of `quantize` mean for its target.
namespace detquant {

inline const TargetSpec& target_for(const QuantizeOptions& options) {
  return target_for(options.target, options.output, options.tensorrt_version);
}

/// Fails on flags that contradict the target.
void check_target_options(const QuantizeOptions& options);

/// The type of the image input and the outputs.
DType io_type(const QuantizeOptions& options);

/// The target's, with what the options ask of the model.
Recipe recipe_for(const QuantizeOptions& options, const ImageInput& input, const Preprocess& preprocess);

/// What validates and times the result.
Engine engine_for(const QuantizeOptions& options);

/// The same as most users of this CPU get it, where that rounds floats to bfloat16.
std::optional<Engine> bf16_engine(const Engine& engine);

/// Its name and version. Fails if it is not installed.
std::string validating_runtime(const QuantizeOptions& options);

}  // namespace detquant
