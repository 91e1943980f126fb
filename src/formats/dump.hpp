#pragma once

#include <filesystem>

#include "formats/numpy.hpp"

namespace detquant {

/// Tensors that a model gave somewhere else. Floats of any width are float32.
struct Dump {
  std::string label;
  std::vector<NamedTensors> runs;
};

/// By its name. A .json file may also be COCO results, which `read_dump` tells.
bool may_be_dump(const std::filesystem::path& path);

/// Polygraphy's --save-outputs, trtexec's --exportOutput, or NumPy arrays. Absent for other JSON.
/// Of several runners in one Polygraphy file it takes the first or the last.
std::optional<Dump> read_dump(const std::filesystem::path& path, bool first_runner);

/// Cuts tensors that hold several runs along their first axis.
void split_runs(Dump& dump, std::size_t runs);

/// One run in the list that Polygraphy's --load-inputs takes.
std::string polygraphy_inputs(const Tensors& inputs);

}  // namespace detquant
