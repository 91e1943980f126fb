#include "data/images/encode.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "data/sources/folder.hpp"

namespace detquant {
namespace {

struct Encoder {
  std::string_view extension;
  std::string (*encode)(const Image&);
};

constexpr std::array<Encoder, 5> encoders{{{".jpg", encode_jpeg},
                                           {".jpeg", encode_jpeg},
                                           {".png", encode_png},
                                           {".bmp", encode_bmp},
                                           {".webp", encode_webp}}};

}  // namespace

bool has_image_extension(const std::filesystem::path& path) {
  return std::ranges::count(encoders, extension_of(path), &Encoder::extension) > 0;
}

std::string encode_image(const Image& image, const std::filesystem::path& name) {
  const auto* named = std::ranges::find(encoders, extension_of(name), &Encoder::extension);
  std::string bytes = named == encoders.end() ? encode_jpeg(image) : named->encode(image);
  if (bytes.empty()) fail("{}: {}x{} pixels is too large for this format", name.string(), image.width, image.height);
  return bytes;
}

}  // namespace detquant
