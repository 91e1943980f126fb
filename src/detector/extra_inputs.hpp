#pragma once

#include "detector/image_input.hpp"

namespace detquant {

/// A value for each input but the image: the one given, else the one that its use calls for. Fails if there is neither.
Tensors fill_extra_inputs(const Graph& graph, const ImageInput& image, const GivenInputs& given);

}  // namespace detquant
