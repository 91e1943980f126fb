#pragma once

#include "deploy/coder.hpp"
#include "detector/image_input.hpp"

namespace detquant {

/// The coding, as for uint8, that covers all pixels. With one mean and std for all colours, its codes are the pixels.
Coding pixel_coding(const Preprocess& preprocess, bool symmetric = false);

/// For each input whose codes are settled before any is seen: those of images, and of arrays that are codes.
std::map<std::string, Coding> known_codings(const ImageInput& input, const Preprocess& preprocess, bool symmetric);

/// The coding that the graph rounds this input to at once, if it does.
std::optional<Coding> first_rounding(const Graph& graph, const std::string& input);

/// Makes an input take uint8 or int8 codes. A float one gets this coding, and one that is 8 bits wide keeps its own.
void code_input(Graph& graph, const std::string& input, DType dtype, Coding coding);

/// Makes a float output give such codes, under another name.
void code_output(Graph& graph, std::size_t index, DType dtype, Coding coding);

}  // namespace detquant
