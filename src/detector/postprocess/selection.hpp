#pragma once

#include <optional>
#include <string>

#include "detector/head.hpp"

// Models that choose among their candidates themselves. Exporters write that in countless ways, so the head is found
// before it, and what the outputs mean is found by experiment.
namespace detquant {

/// "nms", "topk" or "none".
std::string selection_in(const Tail& tail);

/// Finds the head in the tensors before any NMS, TopK or other selection.
std::optional<Head> find_candidates(Tail tail);

std::optional<Head> recognise_before_selection(const Tail& tail);

/// Plants detections in the last layers' results, and sees where their boxes, scores and classes come out,
/// and all else that the candidates have. The result suppresses nothing.
std::optional<Reading> match_outputs(const Tail& tail, const Head& head);

}  // namespace detquant
