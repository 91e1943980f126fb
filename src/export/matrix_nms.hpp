#pragma once

#include "export/nms_nodes.hpp"

namespace detquant {

/// Each image's `max_det` best detections, best first. All are float32, and 0 after the last.
struct PaddedDetections {
  std::string boxes;   ///< [B, M, 4]
  std::string scores;  ///< [B, M, 1], as are the next two.
  std::string classes;
  std::string are_real;  ///< 1 for a detection.
};

/// NMS from operators whose shapes do not depend on their values, for a compiler that has no other.
PaddedDetections add_matrix_nms(const NmsRequest& request);

}  // namespace detquant
