#pragma once

#include <string>

namespace detquant {

/// How a detector's outputs become boxes and scores.
struct HeadSummary {
  std::string family;  ///< "yolov5", "yolov8", "end-to-end", "yolox", "gfl" or "fastestdet".
  std::string title;   ///< The same for people.
  int classes = 0;
};

}  // namespace detquant
