#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/box.hpp"
#include "data/categories.hpp"
#include "detquant/preprocess.hpp"

namespace detquant {

struct CocoImage {
  std::filesystem::path file;
  std::optional<Size> size;
  Truths truths;  ///< Their labels are positions in `categories`.
  std::string id;
};

/// Both lists are in order of id.
struct CocoFile {
  std::vector<CocoImage> images;
  std::vector<Category> categories;
};

CocoFile read_coco_file(const std::filesystem::path& path, Warnings& warnings);

}  // namespace detquant
