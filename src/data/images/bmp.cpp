#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "core/bytes.hpp"
#include "core/fail.hpp"
#include "data/images/decode.hpp"
#include "data/images/encode.hpp"

namespace detquant {
namespace {

// Fixed by the BMP format: the sizes of its headers in bytes, and its compression types BI_RGB and BI_BITFIELDS.
constexpr std::size_t file_header_size = 14;
constexpr std::size_t os2_header_size = 12;
constexpr std::size_t windows_header_size = 40;
constexpr std::uint32_t uncompressed = 0;
constexpr std::uint32_t bit_fields = 3;

std::uint32_t number_at(std::string_view bytes, std::size_t at, std::size_t size) {
  return static_cast<std::uint32_t>(little_endian_at(bytes, at, size));
}

struct Layout {
  std::int64_t width = 0;
  std::int64_t height = 0;  ///< Negative if the top row comes first.
  std::size_t depth = 0;    ///< Bits a pixel.
  std::uint32_t compression = uncompressed;
  std::size_t palette_entry_size = 4;
  std::array<std::uint32_t, 3> masks{0xFF0000, 0xFF00, 0xFF};

  std::size_t row_size() const { return (width * depth + 31) / 32 * 4; }
};

Layout layout_of(std::string_view bytes) {
  if (number_at(bytes, file_header_size, 4) == os2_header_size) {
    return {number_at(bytes, 18, 2), number_at(bytes, 20, 2), number_at(bytes, 24, 2), uncompressed, 3};
  }
  Layout layout{static_cast<std::int32_t>(number_at(bytes, 18, 4)), static_cast<std::int32_t>(number_at(bytes, 22, 4)),
                number_at(bytes, 28, 2), number_at(bytes, 30, 4)};
  if (layout.compression == bit_fields) {
    layout.masks = {number_at(bytes, 54, 4), number_at(bytes, 58, 4), number_at(bytes, 62, 4)};
  } else if (layout.depth == 16) {
    layout.masks = {0x7C00, 0x3E0, 0x1F};
  }
  return layout;
}

/// The top eight bits under the mask. A narrower field is padded with zeros, as OpenCV does.
std::uint8_t channel_of(std::uint32_t pixel, std::uint32_t mask) {
  return (std::uint64_t{pixel & mask} << std::countl_zero(mask)) >> 24U;
}

std::uint32_t pixel_at(std::string_view row, std::size_t x, const Layout& layout, std::string_view palette) {
  const std::size_t bit = x * layout.depth;
  if (layout.depth > 8) return number_at(row, bit / 8, layout.depth / 8);
  const std::size_t index = number_at(row, bit / 8, 1) >> (8 - layout.depth - bit % 8) & ((1U << layout.depth) - 1);
  return number_at(palette, index * layout.palette_entry_size, 3);
}

}  // namespace

bool starts_like_bmp(std::string_view bytes) {
  // "BM" alone would also match a text, so the info header must have the size of one of the format's versions.
  constexpr std::array header_sizes{12U, 40U, 52U, 56U, 64U, 108U, 124U};
  return bytes.starts_with("BM") && std::ranges::count(header_sizes, number_at(bytes, file_header_size, 4)) > 0;
}

Image decode_bmp(std::string_view bytes, const std::string& name) {
  const auto refuse = [&](std::string_view cause) { fail("{}: cannot decode the BMP: {}", name, cause); };
  const std::size_t palette_start = file_header_size + number_at(bytes, file_header_size, 4);
  const std::size_t rows_start = number_at(bytes, 10, 4);
  if (bytes.size() < std::max(palette_start, rows_start)) refuse("the file is cut short");
  const Layout layout = layout_of(bytes);
  if (layout.compression != uncompressed && layout.compression != bit_fields) {
    refuse("it is compressed; convert it to PNG");
  }
  constexpr std::array depths{1U, 2U, 4U, 8U, 16U, 24U, 32U};  // The bits a pixel that the format allows.
  if (layout.width <= 0 || layout.height == 0 || std::ranges::count(depths, layout.depth) == 0 ||
      rows_start < palette_start) {
    refuse("its header is damaged");
  }
  if ((bytes.size() - rows_start) / layout.row_size() < static_cast<std::size_t>(std::abs(layout.height))) {
    refuse("the file is cut short");
  }

  Image image = blank_image(layout.width, std::abs(layout.height), name);
  const std::string_view palette = bytes.substr(palette_start, rows_start - palette_start);
  std::uint8_t* out = image.rgb.data();
  for (int y = 0; y < image.height; ++y) {
    const auto row = bytes.substr(rows_start + layout.row_size() * (layout.height < 0 ? y : image.height - 1 - y));
    for (int x = 0; x < image.width; ++x) {
      const std::uint32_t pixel = pixel_at(row, x, layout, palette);
      for (const std::uint32_t mask : layout.masks) *out++ = channel_of(pixel, mask);
    }
  }
  return image;
}

std::string encode_bmp(const Image& image) {
  const std::size_t row_size = Layout{.width = image.width, .depth = 24}.row_size();
  const std::size_t rows_start = file_header_size + windows_header_size;
  std::string bytes = "BM";
  bytes.resize(rows_start + row_size * image.height);
  const auto put = [&](std::size_t at, std::size_t size, std::size_t value) {
    for (std::size_t byte = 0; byte < size; ++byte) bytes[at + byte] = static_cast<char>(value >> (8 * byte));
  };
  put(2, 4, bytes.size());
  put(10, 4, rows_start);
  put(file_header_size, 4, windows_header_size);
  put(18, 4, image.width);
  put(22, 4, image.height);
  put(26, 2, 1);
  put(28, 2, 24);
  const std::uint8_t* rgb = image.rgb.data();
  for (int y = image.height - 1; y >= 0; --y) {
    char* bgr = &bytes[rows_start + row_size * y];
    for (int x = 0; x < image.width; ++x, rgb += 3) bgr = std::reverse_copy(rgb, rgb + 3, bgr);
  }
  return bytes;
}

}  // namespace detquant
