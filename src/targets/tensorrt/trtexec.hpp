#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "graph/graph.hpp"

namespace detquant {

/// The text that TensorRT 10 and older calibrate a float model from. `ranges` has the magnitude at which each tensor is
/// clipped. Tensors that the graph lacks are left out.
std::string calibration_cache(const Graph& float_source, const std::map<std::string, float>& ranges);

/// The shell command that builds an engine from the graph, which is saved as `model`. A cache goes with a float graph.
std::string trtexec_command(const Graph& graph, const Tensors& inputs, const std::filesystem::path& model,
                            const std::filesystem::path& cache = {});

}  // namespace detquant
