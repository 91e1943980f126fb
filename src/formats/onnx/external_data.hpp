#pragma once

#include <filesystem>
#include <set>

namespace detquant {

/// The files that an ONNX model keeps tensors in. Empty for any other file.
std::set<std::filesystem::path> external_data_files(const std::filesystem::path& model);

}  // namespace detquant
