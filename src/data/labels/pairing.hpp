#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <vector>

namespace detquant {

/// Label Studio puts eight hexadecimal digits before the name of each image that is uploaded to it.
std::filesystem::path without_upload_mark(const std::filesystem::path& name);

/// For each image, which of `labelled` means it: the one whose path ends most like its own, down to the bare name.
/// A folder called "labels" counts as one called "images". Fails, naming `source`, where that leaves a choice.
std::vector<std::optional<std::size_t>> pair_by_path(const std::vector<std::filesystem::path>& images,
                                                     const std::vector<std::filesystem::path>& labelled,
                                                     const std::filesystem::path& source);

}  // namespace detquant
