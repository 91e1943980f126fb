#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace detquant {

/// From a data.yaml, a COCO JSON file (in order of id), or a text file of one name a line. Fails if it has none.
std::vector<std::string> read_class_names(const std::filesystem::path& path);

}  // namespace detquant
