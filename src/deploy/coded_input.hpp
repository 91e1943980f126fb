#pragma once

#include "deploy/coder.hpp"
#include "detector/image_input.hpp"

namespace detquant {

/// Makes the image input take uint8 or int8 codes. They get the scale that the graph rounds it to, else `fallback`.
void code_input(Graph& graph, const ImageInput& input, DType dtype, Coding fallback);

}  // namespace detquant
