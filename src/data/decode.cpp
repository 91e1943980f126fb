#include "data/decode.hpp"

#include <fstream>

#include "core/fail.hpp"
#include "core/files.hpp"

namespace detquant {
namespace {

constexpr std::string_view jpeg_signature = "\xFF\xD8\xFF";
constexpr std::string_view png_signature = "\x89PNG\r\n\x1A\n";
constexpr std::int64_t most_megapixels = 250;

}  // namespace

bool starts_like_image(const std::filesystem::path& path) {
  std::string start(png_signature.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start.starts_with(jpeg_signature) || start.starts_with(png_signature);
}

Image decode_image(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  if (bytes.starts_with(jpeg_signature)) return decode_jpeg(bytes, path.string());
  if (bytes.starts_with(png_signature)) return decode_png(bytes, path.string());
  fail("{}: {}", path.string(), bytes.empty() ? "the file is empty" : "it is neither a JPEG nor a PNG image");
}

Image blank_image(std::int64_t width, std::int64_t height, const std::string& name) {
  if (width * height > most_megapixels * 1'000'000) {
    fail("{}: {}x{} pixels is over the limit of {} megapixels", name, width, height, most_megapixels);
  }
  return {static_cast<int>(width), static_cast<int>(height), std::vector<std::uint8_t>(width * height * 3)};
}

}  // namespace detquant
