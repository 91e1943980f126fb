#pragma once

#include <string_view>

#include "graph/graph.hpp"

namespace detquant {

/// In the order of their file.
using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

/// `label` is for messages.
Tensor read_npy(std::string_view bytes, const std::string& label);
NamedTensors read_npz(std::string_view bytes, const std::string& label);
std::string write_npy(const Tensor& tensor);

}  // namespace detquant
