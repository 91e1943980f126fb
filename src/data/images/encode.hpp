#pragma once

#include <filesystem>
#include <string>

#include "detquant/sources.hpp"

namespace detquant {

inline constexpr int lossy_quality = 95;  ///< OpenCV's default for JPEG, at which the loss is hardly visible.

/// Whether the extension is that of a JPEG, PNG, BMP or WebP file.
bool has_image_extension(const std::filesystem::path& path);

/// The bytes of a file in the format that the name's extension says; JPEG if it says none.
std::string encode_image(const Image& image, const std::filesystem::path& name);

/// Each gives nothing if the image is too large for the format.
std::string encode_jpeg(const Image& image);
std::string encode_png(const Image& image);
std::string encode_bmp(const Image& image);
std::string encode_webp(const Image& image);

}  // namespace detquant
