#pragma once

#include <optional>

#include "core/fail.hpp"
#include "detector/head.hpp"

namespace detquant {

/// A decode that a model carries in its metadata, because its graph no longer shows it: see docs/exporting.md.
struct RecordedDecode {
  /// From the model's outputs as floats, in their order. If the head is known, it ends in the boxes and the scores.
  Graph graph;
  std::optional<HeadSummary> head;
  Suppression suppression = Suppression::per_class;
  std::map<Extra, std::size_t> extras;  ///< Their places among the outputs.
};

void record_decode(Graph& model, const RecordedDecode& decode);

bool has_recorded_decode(const Graph& model);

/// For a model that gets other outputs.
void forget_decode(Graph& model);

/// A record that is damaged, or that no longer fits the outputs, is ignored with a warning.
std::optional<Head> recorded_head(const Tail& tail, Warnings& warnings);

/// A value for each of a decode's inputs.
Tensors zero_inputs(const Graph& decode);

}  // namespace detquant
