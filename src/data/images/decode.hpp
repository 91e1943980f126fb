#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "detquant/sources.hpp"

namespace detquant {

bool starts_like_image(const std::filesystem::path& path);
bool starts_like_bmp(std::string_view bytes);

/// A JPEG, PNG, BMP, TIFF or WebP file, whatever its name says, turned upright. Fails if it is damaged or cut short.
Image decode_image(const std::filesystem::path& path);

/// `name` is for messages.
Image decode_jpeg(std::string_view bytes, const std::string& name);
Image decode_png(std::string_view bytes, const std::string& name);
Image decode_bmp(std::string_view bytes, const std::string& name);
Image decode_tiff(std::string_view bytes, const std::string& name);
Image decode_webp(std::string_view bytes, const std::string& name);

/// A black image. Fails on a size that only a damaged header would claim, before it takes the memory.
Image blank_image(std::int64_t width, std::int64_t height, const std::string& name);

}  // namespace detquant
