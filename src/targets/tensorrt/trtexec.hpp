#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "targets/compiler.hpp"

namespace detquant {

/// The text that TensorRT 10 and older calibrate a float model from. `ranges` has the magnitude at which each tensor is
/// clipped. Tensors that the graph lacks are left out.
std::string calibration_cache(const Graph& float_source, const std::map<std::string, float>& ranges);

/// The shell command that builds an engine from the model, and keeps each layer's precision. A cache goes with a float
/// model.
std::string build_command(const ModelFile& model, TensorRtVersion version, const std::filesystem::path& cache = {});

}  // namespace detquant
