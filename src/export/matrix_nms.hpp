#pragma once

#include "export/nms_nodes.hpp"

namespace detquant {

/// Each image's `max_det` best detections, best first. All are float32, and 0 after the last.
struct PaddedDetections {
  std::string boxes;   ///< [B, M, 4]
  std::string scores;  ///< [B, M, 1], as are the next two.
  std::string classes;
  std::string are_real;  ///< 1 for a detection.
  std::string carried;   ///< [B, M, width], or empty.
};

enum class Sizes {
  fixed,
  changing,  ///< Only the candidates that pass the threshold are compared, which is far quicker where a runtime can.
};

/// NMS from plain operators, for a compiler that has no other, and for turned boxes.
PaddedDetections add_matrix_nms(const NmsRequest& request, Sizes sizes = Sizes::fixed);

/// [B, M, columns]: the flat format's and then the carried ones, with its padding.
std::string as_flat_rows(Decoder& decoder, const PaddedDetections& detections);

}  // namespace detquant
