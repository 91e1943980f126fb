#pragma once

#include <optional>
#include <string>

#include "detector/postprocess/decoder.hpp"
#include "detector/postprocess/nms.hpp"
#include "detector/tail.hpp"
#include "detquant/head.hpp"
#include "detquant/preprocess.hpp"

namespace detquant {

/// A way from a model's tensors to detections.
struct Reading {
  Decode decode;
  Suppression suppression = Suppression::per_class;
  /// No score is above the number that its candidate is ranked by, to this power. Absent if that is not known.
  std::optional<float> rank_power;
  ExtraDecode extras;  ///< Null if it has only boxes.
};

/// The columns of an output that lie beyond the box and the scores, such as key points.
struct ExtraColumns {
  std::string tensor;
  std::size_t axis = 0;
  std::int64_t first = 0;
};

struct Head {
  HeadSummary summary;
  Preprocess convention;            ///< What this family is usually trained with.
  Reading candidates;               ///< Decodes every candidate, from before the model's own NMS or TopK if it has one.
  std::optional<Reading> selected;  ///< Decodes the outputs after it, if they hold boxes, scores and classes.
  std::optional<ExtraColumns> extra;
  /// What the graph leaves open, for a trial to choose among. Each list holds the answers to one question.
  std::vector<std::vector<HeadDescription>> variants;
  bool has_sizes = true;  ///< FOMO finds only where objects are.

  /// The nearest to what a user of the model gets.
  const Reading& reading() const { return selected ? *selected : candidates; }
};

/// A head that the metadata records needs no recognising. Fails if the head does not fit its description.
std::optional<Head> recognise_head(const Tail& tail, std::optional<Head> recorded = std::nullopt);

/// The first family that `tail.outputs` fit, among those that the description allows.
std::optional<Head> recognise_family(const Tail& tail);

/// The names of all families, in the order in which they are tried.
Names head_families();

// The families that are also looked for in the tensors before an NMS. head.cpp declares the others.
std::optional<Head> recognise_yolov5(const Tail& tail);
std::optional<Head> recognise_yolov8(const Tail& tail);
std::optional<Head> recognise_boxes_and_scores(const Tail& tail);

}  // namespace detquant
