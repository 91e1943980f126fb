#pragma once

#include "detector/description/recorded_decode.hpp"
#include "export/integer/ends.hpp"

namespace detquant {

/// Fixes the sizes and the constant inputs of the detector's normalised graph, which a recorded decode depends on.
void freeze(DetectorModel& detector);

/// The decode of all the head's candidates, without any TopK: sorting the scores later gives the same detections.
Reading dense_reading(const DetectorModel& detector);

/// What the ends are called as outputs, such as "boxes_80x80".
Names name_ends(const Graph& graph, const std::vector<End>& ends);

/// All that comes after the ends, which it reads under these names. `channels_last` is the feature maps' layout.
RecordedDecode cut_off_decode(const DetectorModel& detector, const Reading& reading, const std::vector<End>& ends,
                              const Names& names, bool channels_last);

/// Lowers a decode to the oldest opset and declares its outputs, so that it fits any model and any tool opens it.
void finish_record(Graph& decode);

/// Leaves a part of a model only the metadata that still holds. `is_last` says that it gives the model's outputs.
void describe_part(Graph& part, bool is_last);

/// The shape of an end as an output.
Shape leaving_shape(const Shape& shape, bool channels_last);

}  // namespace detquant
