#pragma once

#include <functional>
#include <optional>
#include <string>

#include "detector/nms.hpp"
#include "detector/tail.hpp"
#include "detquant/head.hpp"
#include "detquant/preprocess.hpp"
#include "graph/edit.hpp"

namespace detquant {

/// The names of boxes[B,N,4], as corners in the input's pixels, and of scores[B,N,C].
struct Decoded {
  std::string boxes;
  std::string scores;
};

struct Head {
  HeadSummary summary;
  Preprocess convention;  ///< What this family is usually trained with.
  Suppression suppression = Suppression::per_class;
  /// Adds the nodes that turn the model's outputs into boxes and scores.
  std::function<Decoded(Builder&)> decode;
};

std::optional<Head> recognise_head(const Tail& tail);

// One file each in heads/.
std::optional<Head> recognise_end_to_end(const Tail& tail);
std::optional<Head> recognise_yolov5(const Tail& tail);
std::optional<Head> recognise_yolov8(const Tail& tail);
std::optional<Head> recognise_yolox(const Tail& tail);
std::optional<Head> recognise_gfl(const Tail& tail);
std::optional<Head> recognise_fastestdet(const Tail& tail);

}  // namespace detquant
