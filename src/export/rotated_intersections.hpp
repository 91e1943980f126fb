#pragma once

#include "detector/postprocess/decoder.hpp"

namespace detquant {

struct Intersections {
  std::string shared;  ///< [B, K, K]: the area that each pair of boxes has in common.
  std::string areas;   ///< [B, K, 1]
};

/// For [B, K, columns] whose rows start with an oriented box. The method is that of data/oriented_box.cpp.
Intersections rotated_intersections(Decoder& decoder, const std::string& rows);

}  // namespace detquant
