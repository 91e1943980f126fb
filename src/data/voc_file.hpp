#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/box.hpp"
#include "detquant/preprocess.hpp"

namespace detquant {

struct VocObject {
  std::string name;
  Box box;
  bool difficult = false;
};

/// One image's Pascal VOC file.
struct VocFile {
  std::optional<Size> size;
  std::vector<VocObject> objects;
};

VocFile read_voc_file(const std::filesystem::path& path);

}  // namespace detquant
