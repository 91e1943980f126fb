#pragma once

#include <vector>

#include "detector/description/recorded_decode.hpp"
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
std::vector<End> separate_ends(DetectorModel& detector, const Decode& decode);

/// The model's own outputs.
std::vector<End> outputs_as_ends(const DetectorModel& detector);

/// The part of a graph from the ends to the boxes and the scores, if there is a decode.
Graph decode_from(const Graph& graph, const std::vector<End>& ends, const Decode& decode);

/// The same, which goes on to `others` and then to all else that the candidates have.
RecordedDecode record_from(const Graph& graph, const std::vector<End>& ends, const Reading& reading,
                           const Names& others = {});

}  // namespace detquant
