#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/fail.hpp"
#include "core/workers.hpp"
#include "detquant/sources.hpp"

namespace detquant {

/// Single images, each a file or pixels that the caller's sources own. A file is decoded each time it is loaded.
using ImageRef = std::variant<std::filesystem::path, const Image*>;
using ImageSet = std::vector<ImageRef>;

/// Expands folders and lists, in order of name and with no file twice. Fails if there is no image.
ImageSet find_images(const std::vector<ImageSource>& sources);

/// Up to `count` images that decode, in a seeded random order. Warns of those it skips, and fails if none is left.
ImageSet draw_images(const ImageSet& images, std::size_t count, const Workers& workers, Warnings& warnings);

/// The images that decode, in their order. Warns of the others, and fails if none is left.
ImageSet readable_images(const ImageSet& images, const Workers& workers, Warnings& warnings);

Image load_image(const ImageRef& image);

}  // namespace detquant
