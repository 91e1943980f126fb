#pragma once

#include <vector>

#include "detector/detector.hpp"
#include "export/integer/roles.hpp"

namespace detquant {

/// A tensor that is to leave the model on one scale.
struct End {
  std::string tensor;
  Shape shape;
  Role role = Role::neither;
};

/// All that the body hands to the decode. A last convolution that makes both boxes and scores becomes two, in the
/// detector's normalised graph. With no decode, no role is known.
std::vector<End> separate_ends(Detector& detector, const Decode& decode);

/// The model's own outputs.
std::vector<End> outputs_as_ends(const Detector& detector);

/// The part of a graph from the ends to the boxes and the scores, if there is a decode, and then to `others`.
Graph decode_from(const Graph& graph, const std::vector<End>& ends, const Decode& decode, const Names& others = {});

}  // namespace detquant
