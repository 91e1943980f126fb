#pragma once

#include "detector/preprocess/image_input.hpp"
#include "export/integer/integer_builder.hpp"

namespace detquant {

/// The uint8 parameters that cover all pixels. With one mean and std for all colours, the integers are the pixels.
QParams pixel_qparams(const Preprocess& preprocess, bool symmetric = false);

/// For each input whose parameters need no calibration: images, and arrays that are quantized already.
std::map<std::string, QParams> known_qparams(const ImageInput& input, const Preprocess& preprocess, bool symmetric);

/// Makes an input take uint8 or int8. A float one gets `qparams`, and one that is 8 bits wide keeps its own.
void quantize_input(Graph& graph, const std::string& input, DType dtype, QParams qparams);

/// Makes a float output give such integers, under another name.
void quantize_output(Graph& graph, std::size_t index, DType dtype, QParams qparams);

}  // namespace detquant
