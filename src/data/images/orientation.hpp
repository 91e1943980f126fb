#pragma once

#include <string_view>

#include "detquant/sources.hpp"

namespace detquant {

/// Turns the image as its EXIF block says. The block starts at its TIFF header; an empty or damaged one says nothing.
Image upright(Image image, std::string_view exif);

}  // namespace detquant
