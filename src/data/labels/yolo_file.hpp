#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/box.hpp"
#include "detquant/preprocess.hpp"

namespace detquant {

struct YoloRow {
  int line = 0;
  double label = 0;
  std::vector<double> values;  ///< After the class: a box, a box and keypoints, or a polygon.
};

/// One image's label file.
struct YoloFile {
  std::filesystem::path path;
  std::vector<YoloRow> rows;
};

/// What holds for every row of a set of labels.
struct YoloRules {
  int class_count = 0;
  std::string class_source;                     ///< Where that count comes from, for messages.
  std::optional<std::size_t> keypoint_numbers;  ///< For pose labels: how many follow the box.
  bool with_masks = false;                      ///< A polygon gives a mask too.
};

YoloFile read_yolo_file(const std::filesystem::path& path);

/// The objects, in the image's pixels. A polygon gives its bounding box, and four corners a turned one too.
GroundTruths objects_in(const YoloFile& file, Size image, const YoloRules& rules);

}  // namespace detquant
