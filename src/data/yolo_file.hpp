#pragma once

#include <filesystem>
#include <string_view>

#include "data/box.hpp"
#include "detquant/preprocess.hpp"

namespace detquant {

/// The objects in one image's label file, in its pixels. A polygon gives its bounding box.
/// `class_source` is who says that there are `class_count` classes, for messages.
Truths read_yolo_file(const std::filesystem::path& path, Size image, int class_count, std::string_view class_source);

}  // namespace detquant
