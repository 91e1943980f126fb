#include "data/images/orientation.hpp"

#include <algorithm>
#include <utility>

#include "data/images/prepare.hpp"

namespace detquant {
namespace {

/// The steps from a pixel of the result back to the stored one.
struct Turn {
  bool transpose = false;
  bool flip_x = false;
  bool flip_y = false;
};

std::size_t orientation_in(std::string_view exif) {
  const bool little_endian = exif.starts_with("II");
  const auto number = [&](std::size_t at, std::size_t size) {
    std::size_t value = 0;
    if (at + size > exif.size()) return value;
    for (std::size_t i = 0; i < size; ++i) {
      value = value << 8U | static_cast<std::uint8_t>(exif[at + (little_endian ? size - 1 - i : i)]);
    }
    return value;
  };
  // Fixed by EXIF: the tag's number, and the bytes of one directory entry.
  constexpr std::size_t orientation_tag = 0x112;
  constexpr std::size_t entry_size = 12;
  const std::size_t directory = number(4, 4);
  for (std::size_t index = 0; index < number(directory, 2); ++index) {
    const std::size_t entry = directory + 2 + index * entry_size;
    if (number(entry, 2) == orientation_tag) return number(entry + 8, 2);
  }
  return 1;
}

Image turned(const Image& image, Turn turn) {
  Image result{image.width, image.height, std::vector<std::uint8_t>(image.rgb.size())};
  if (turn.transpose) std::swap(result.width, result.height);
  std::uint8_t* out = result.rgb.data();
  for (int y = 0; y < result.height; ++y) {
    for (int x = 0; x < result.width; ++x) {
      std::size_t column = turn.transpose ? y : x;
      std::size_t row = turn.transpose ? x : y;
      if (turn.flip_x) column = image.width - 1 - column;
      if (turn.flip_y) row = image.height - 1 - row;
      out = std::copy_n(&image.rgb[(row * image.width + column) * 3], 3, out);
    }
  }
  return result;
}

}  // namespace

Image upright(Image image, std::string_view exif) {
  const std::size_t orientation = orientation_in(exif);
  if (orientation < 2 || orientation > 8) return image;
  return turned(image, {.transpose = orientation >= 5,
                        .flip_x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8,
                        .flip_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7});
}

Image mirrored(const Image& image) { return turned(image, {.flip_x = true}); }

}  // namespace detquant
