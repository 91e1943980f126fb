#pragma once

#include "detector/preprocess/image_input.hpp"
#include "export/integer/integer_builder.hpp"

namespace detquant {

/// The coding, as for uint8, that covers all pixels. With one mean and std for all colours, its codes are the pixels.
QParams pixel_qparams(const Preprocess& preprocess, bool symmetric = false);

/// For each input whose codes are settled before any is seen: those of images, and of arrays that are codes.
std::map<std::string, QParams> known_qparams(const ImageInput& input, const Preprocess& preprocess, bool symmetric);

/// The coding that the graph rounds this input to at once, if it does.
std::optional<QParams> first_rounding(const Graph& graph, const std::string& input);

/// Makes an input take uint8 or int8 codes. A float one gets this coding, and one that is 8 bits wide keeps its own.
void quantize_input(Graph& graph, const std::string& input, DType dtype, QParams qparams);

/// Makes a float output give such codes, under another name.
void quantize_output(Graph& graph, std::size_t index, DType dtype, QParams qparams);

}  // namespace detquant
