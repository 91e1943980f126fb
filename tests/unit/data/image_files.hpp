#pragma once

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

// The smallest encoders that the formats allow, so that tests know every pixel without trusting the libraries.
namespace detquant::fixtures {

inline std::string bytes(const std::vector<int>& values) { return {values.begin(), values.end()}; }

inline std::string big_endian(std::size_t value, int size) {
  std::string result;
  while (size-- > 0) result += static_cast<char>(value >> (8 * size));
  return result;
}

inline std::string png_chunk(const std::string& type, const std::string& data) {
  std::uint32_t crc = ~0U;
  for (const std::uint8_t byte : type + data) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0xEDB88320);
  }
  return big_endian(data.size(), 4) + type + data + big_endian(~crc, 4);
}

enum class PngKind { grey = 0, rgb = 2, palette = 3, grey_alpha = 4, rgba = 6 };

struct Png {
  int width = 1;
  int height = 1;
  PngKind kind = PngKind::grey;
  int depth = 8;
  std::string chunks;
  std::vector<int> row;  ///< The bytes of every row; zeros of 8-bit grey if empty.
};

inline std::string encode(const Png& png) {
  std::string rows;
  for (int y = 0; y < png.height; ++y) rows += '\0' + (png.row.empty() ? std::string(png.width, 0) : bytes(png.row));
  std::size_t sum = 1;
  std::size_t sum_of_sums = 0;
  for (const std::uint8_t byte : rows) sum_of_sums += sum += byte;
  const auto size = static_cast<int>(rows.size());
  const std::string stored = bytes({0x78, 1, 1, size, size >> 8, ~size, ~size >> 8}) + rows +
                             big_endian(sum_of_sums % 65521, 2) + big_endian(sum % 65521, 2);
  const std::string header =
      big_endian(png.width, 4) + big_endian(png.height, 4) + bytes({png.depth, static_cast<int>(png.kind), 0, 0, 0});
  return "\x89PNG\r\n\x1A\n" + png_chunk("IHDR", header) + png.chunks + png_chunk("IDAT", stored) +
         png_chunk("IEND", "");
}

inline std::string jpeg_segment(int marker, const std::string& data) {
  return bytes({0xFF, marker}) + big_endian(data.size() + 2, 2) + data;
}

/// Flat blocks of 8x8 pixels, which JPEG stores without loss.
struct Jpeg {
  int columns = 1;
  int rows = 1;
  std::string channels = "Y";  ///< "Y", "RGB" or "CMYK".
  std::vector<int> levels;     ///< By block, then by channel.
  std::string segments;
};

/// Each block is four bits for the length of its step in level, the step, and a zero that ends the block.
inline std::string jpeg_scan(const Jpeg& jpeg) {
  std::string bits;
  const auto put = [&](int value, int count) {
    while (count-- > 0) bits += static_cast<char>('0' + ((value >> count) & 1));
  };
  const std::size_t channels = jpeg.channels.size();
  for (std::size_t index = 0; index < jpeg.levels.size(); ++index) {
    const int step = jpeg.levels[index] - (index < channels ? 128 : jpeg.levels[index - channels]);
    const auto length = static_cast<int>(std::bit_width(static_cast<unsigned>(std::abs(step))));
    put(length, 4);
    put(step < 0 ? step - 1 : step, length);
    put(0, 1);
  }
  while (bits.size() % 8 != 0) bits += '1';
  std::string scan;
  for (std::size_t at = 0; at < bits.size(); at += 8) {
    const int byte = std::stoi(bits.substr(at, 8), nullptr, 2);
    scan += byte == 0xFF ? bytes({0xFF, 0}) : bytes({byte});
  }
  return scan;
}

inline std::string encode(const Jpeg& jpeg) {
  const std::string count = big_endian(jpeg.channels.size(), 1);
  std::string frame = bytes({8}) + big_endian(jpeg.rows * 8L, 2) + big_endian(jpeg.columns * 8L, 2) + count;
  std::string scan_header = count;
  for (const char channel : jpeg.channels) {
    frame += bytes({channel, 0x11, 0});
    scan_header += bytes({channel, 0});
  }
  const std::string step_codes = bytes({0, 0, 0, 0, 9}) + std::string(12, 0) + bytes({0, 1, 2, 3, 4, 5, 6, 7, 8});
  const std::string end_code = bytes({0x10, 1}) + std::string(16, 0);
  return "\xFF\xD8" + jpeg.segments + jpeg_segment(0xDB, '\0' + std::string(64, 8)) + jpeg_segment(0xC0, frame) +
         jpeg_segment(0xC4, step_codes + end_code) + jpeg_segment(0xDA, scan_header + bytes({0, 63, 0})) +
         jpeg_scan(jpeg) + "\xFF\xD9";
}

struct Bmp {
  int width = 1;
  int height = 1;
  int depth = 24;
  int compression = 0;
  std::vector<int> table;  ///< A palette or masks.
  std::vector<int> rows;   ///< With their padding.
};

inline std::string encode(const Bmp& bmp) {
  std::string file = "BM";
  const auto rows_start = static_cast<int>(54 + bmp.table.size());
  for (const int field : {0, 0, rows_start, 40, bmp.width, bmp.height, 1 + (bmp.depth << 16), bmp.compression}) {
    file += bytes({field, field >> 8, field >> 16, field >> 24});
  }
  return file + std::string(20, 0) + bytes(bmp.table) + bytes(bmp.rows);
}

}  // namespace detquant::fixtures
