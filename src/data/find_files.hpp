#pragma once

#include <filesystem>
#include <vector>

#include "data/image_set.hpp"

namespace detquant {

/// The images and videos that the paths among the sources stand for, in order of name and with no file twice.
std::vector<std::filesystem::path> find_files(const std::vector<ImageSource>& sources, Split split);

}  // namespace detquant
