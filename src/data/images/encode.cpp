#include "data/images/encode.hpp"

#include <map>

#include "core/fail.hpp"
#include "core/files.hpp"

namespace detquant {
namespace {

const std::map<std::string, std::string (*)(const Image&)> encoders{
    {".jpg", encode_jpeg}, {".jpeg", encode_jpeg}, {".png", encode_png}, {".bmp", encode_bmp}, {".webp", encode_webp}};

}  // namespace

bool has_image_extension(const std::filesystem::path& path) { return encoders.contains(extension_of(path)); }

std::string encode_image(const Image& image, const std::filesystem::path& name) {
  std::string bytes = has_image_extension(name) ? encoders.at(extension_of(name))(image) : encode_jpeg(image);
  if (bytes.empty()) fail("{}: {}x{} pixels is too large for this format", name.string(), image.width, image.height);
  return bytes;
}

}  // namespace detquant
