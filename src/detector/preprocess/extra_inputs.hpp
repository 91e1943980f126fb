#pragma once

#include "detector/preprocess/image_input.hpp"

namespace detquant {

/// Settles each input but the image. It is a constant if it is given one or its use calls for one, and a slot if it is
/// given data or looks like an image or features. Fails if it is neither.
void fill_extra_inputs(const Graph& graph, ImageInput& image, const GivenInputs& given);

/// With the first sample's sizes where the model leaves them open. Absent if the source has no samples.
std::optional<Slot> slot_for_data(const Graph& graph, const Value& input, std::size_t batch, const InputSource& source);

}  // namespace detquant
