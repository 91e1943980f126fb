#pragma once

#include "detector/heads/rows.hpp"

namespace detquant {

/// How a tensor of classes becomes scores.
struct Scoring {
  std::string function;  ///< "Sigmoid" or "Softmax", if the model leaves that out.
  std::int64_t first = 0;
  std::int64_t classes = 0;  ///< Without the background.
  bool has_background = false;

  std::string apply(Decoder& decoder, const std::string& rows) const;
};

/// Absent unless the columns from `first` on find nothing in a blank image, or a sigmoid or a softmax made them.
std::optional<Scoring> find_scoring(const Rows& rows, std::int64_t first = 0);

}  // namespace detquant
