#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/files.hpp"

namespace detquant {

/// Also __MACOSX, which macOS leaves in archives, and @eaDir, where Synology drives keep thumbnails.
bool is_hidden(const std::filesystem::path& name);

/// The files in a folder and those below it, by name, less what is hidden. Links are followed, each folder once.
std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder);

/// Fails with the reason if there is nothing at the path.
bool is_folder(const std::filesystem::path& path);

}  // namespace detquant
