#pragma once

#include <filesystem>
#include <map>

#include "data/box.hpp"
#include "data/sources/image_set.hpp"

namespace detquant {

/// Detections from somebody's own pipeline. Their labels are the file's category ids.
struct CocoResults {
  std::string label;
  std::map<std::string, Detections> by_image;  ///< By id; best first.
};

CocoResults read_coco_results(const std::filesystem::path& path);

/// The detections of an image whose id is its file's name, with or without the extension, or is given in `ids`, which
/// is by file name. Null if the file has none for it.
const Detections* results_for(const CocoResults& results, const ImageRef& image,
                              const std::map<std::string, std::string>& ids);

}  // namespace detquant
