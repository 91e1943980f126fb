#pragma once

#include <filesystem>
#include <vector>

namespace detquant {

/// Whether the path has *, ? or [ in it. One that exists is never a glob.
bool is_glob(const std::filesystem::path& path);

/// The files and folders that match, as in a shell: ** stands for any folders, and wildcards pass over what is hidden.
std::vector<std::filesystem::path> expand_glob(const std::filesystem::path& pattern);

}  // namespace detquant
