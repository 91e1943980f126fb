#include "data/images/decode.hpp"

#include <fstream>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/limits.hpp"

namespace detquant {
namespace {

/// A BMP is recognised by the size of its info header, which ends at this byte. The other formats need fewer.
constexpr std::size_t longest_signature = 18;

using Decoder = Image (*)(std::string_view, const std::string&);

Decoder decoder_for(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xD8\xFF")) return decode_jpeg;
  if (bytes.starts_with("\x89PNG\r\n\x1A\n")) return decode_png;
  if (starts_like_bmp(bytes)) return decode_bmp;
  for (const char* signature : {"II*\0", "MM\0*", "II+\0", "MM\0+"}) {
    if (bytes.starts_with(std::string_view(signature, 4))) return decode_tiff;
  }
  if (bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WEBP") return decode_webp;
  return nullptr;
}

}  // namespace

bool starts_like_image(const std::filesystem::path& path) {
  std::string start(longest_signature, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return decoder_for(start) != nullptr;
}

Image decode_image(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  if (const Decoder decode = decoder_for(bytes)) return decode(bytes, path.string());
  fail("{}: {}", path.string(), bytes.empty() ? "the file is empty" : "it is not a JPEG, PNG, BMP, TIFF or WebP image");
}

Image blank_image(std::int64_t width, std::int64_t height, const std::string& name) {
  if (width * height > limits::image_megapixels * 1'000'000) {
    fail("{}: {}x{} pixels is over the limit of {} megapixels", name, width, height, limits::image_megapixels);
  }
  return {static_cast<int>(width), static_cast<int>(height), std::vector<std::uint8_t>(width * height * 3)};
}

}  // namespace detquant
