#pragma once

#include <optional>

#include "graph/edit.hpp"

namespace detquant {

/// NMS over one image and one class, with results of a fixed size. It is the one form that TFLite has too.
struct PaddedNms {
  std::string indices;  ///< int64 [most]: the survivors, best first, and then zeros.
  std::string count;    ///< int64 [1]: how many survive.
};

/// For boxes [1,N,4] and scores [1,1,N]. Only scores above `lowest` survive.
PaddedNms add_padded_nms(Builder& builder, const std::string& boxes, const std::string& scores, std::int64_t most,
                         float iou, float lowest);

/// float [most]: 1 for each survivor, and 0 for the padding.
std::string survivor_mask(Builder& builder, const PaddedNms& nms, std::int64_t most);

/// If this NonMaxSuppression is read in just that way. `count` is empty if nothing needs it.
std::optional<PaddedNms> find_padded_nms(const Graph& graph, const Links& links, const Node& nms);

}  // namespace detquant
