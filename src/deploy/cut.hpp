#pragma once

#include "deploy/ends.hpp"
#include "detector/recorded_decode.hpp"

namespace detquant {

/// The head's way to all its candidates. What chooses among them is left out, since scores in order give the same.
Reading dense_reading(const Detector& detector);

/// What the ends are called as outputs, such as "boxes_80x80".
Names name_ends(const Graph& graph, const std::vector<End>& ends);

/// All that comes after the ends, which it reads under these names. `channels_last` is the feature maps' layout.
RecordedDecode cut_off_decode(const Detector& detector, const Reading& reading, const std::vector<End>& ends,
                              const Names& names, bool channels_last);

/// The shape of an end as an output.
Shape leaving_shape(const Shape& shape, bool channels_last);

}  // namespace detquant
