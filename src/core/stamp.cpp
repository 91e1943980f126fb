#include "core/stamp.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>

#include "core/fail.hpp"
#include "core/files.hpp"

namespace detquant {
namespace {

using namespace std::string_literals;

/// With the version of the format. Five numbers follow, each a colon and eight hexadecimal digits: the four of a
/// Stamp, and a checksum of the bytes before the mark and of how many come after the stamp.
constexpr std::string_view stamp_mark = "detquant:1";
constexpr std::size_t number_width = 9;  // The colon and the digits.
constexpr std::size_t stamp_size = stamp_mark.size() + 5 * number_width;
/// Room for a stamp and for what any format puts after it.
constexpr std::size_t ending_size = stamp_size + 32;
/// The checksum covers only this much, so that a long video need not be read again.
constexpr std::size_t checked_size = std::size_t{256} << 20U;

std::uint32_t content_checksum(std::string_view before, std::size_t bytes_after) {
  return checksum(before.substr(before.size() - std::min(before.size(), checked_size)), bytes_after);
}

/// `bytes` end where the stamp starts.
std::string with_stamp(std::string bytes, const Stamp& stamp, std::size_t bytes_after) {
  return bytes += fmt::format("{}:{:08x}:{:08x}:{:08x}:{:08x}:{:08x}", stamp_mark, stamp.job, stamp.origin,
                              stamp.companion, stamp.passed ? 1 : 0, content_checksum(bytes, bytes_after));
}

std::string big_endian(std::uint32_t number, int size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
  return bytes;
}

/// A comment before the marker that ends the image.
std::string stamped_jpeg(std::string bytes, const Stamp& stamp) {
  const std::string end = "\xFF\xD9";
  bytes.resize(bytes.size() - end.size());
  return with_stamp(std::move(bytes += "\xFF\xFE" + big_endian(stamp_size + 2, 2)), stamp, end.size()) += end;
}

/// A text chunk before the IEND chunk.
std::string stamped_png(std::string bytes, const Stamp& stamp) {
  constexpr std::size_t empty_chunk = 12;  // IEND: a length, a type and a CRC of four bytes each.
  const std::string end = bytes.substr(bytes.size() - empty_chunk);
  const std::string keyword = "Software\0"s;
  bytes.resize(bytes.size() - empty_chunk);
  bytes += big_endian(keyword.size() + stamp_size, 4);
  const std::size_t chunk = bytes.size();
  bytes = with_stamp(std::move(bytes += "tEXt" + keyword), stamp, 4 + end.size());
  return bytes += big_endian(checksum(std::string_view(bytes).substr(chunk)), 4) + end;
}

/// One more entry of `metadata_props`, which is field 14. Protobuf takes a message's fields in any order.
std::string onnx_entry_opening() {
  const std::string key_and_size = "\x0A" + big_endian(stamp_key.size(), 1) + std::string(stamp_key) + "\x12";
  return "r" + big_endian(key_and_size.size() + 1 + stamp_size, 1) + key_and_size + big_endian(stamp_size, 1);
}

/// If a TFLite file ends in a zip archive, what follows is that archive's comment, whose length comes last.
void make_room_in_zip(std::string& bytes) {
  constexpr std::size_t end_record = 22;  // Zip's end of central directory record, without a comment.
  if (bytes.size() >= end_record && bytes.compare(bytes.size() - end_record, 4, "PK\5\6") == 0)
    bytes[bytes.size() - 2] = static_cast<char>(stamp_size);
}

std::string read_ending(const std::filesystem::path& file, std::size_t most) {
  std::error_code unreadable;
  const std::uintmax_t size = std::filesystem::file_size(file, unreadable);
  std::string bytes(unreadable ? 0 : std::min<std::uintmax_t>(size, most), '\0');
  if (!bytes.empty())
    std::ifstream(file, std::ios::binary).seekg(size - bytes.size()).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

}  // namespace

std::uint32_t checksum(std::string_view bytes, std::uint32_t so_far) {
  return bytes.empty() ? so_far : crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string stamped(std::string bytes, const Stamp& stamp) {
  if (bytes.starts_with("\xFF\xD8")) return stamped_jpeg(std::move(bytes), stamp);
  if (bytes.starts_with("\x89PNG")) return stamped_png(std::move(bytes), stamp);
  const bool is_tflite = bytes.size() > 8 && bytes.compare(4, 4, "TFL3") == 0;
  if (is_tflite) make_room_in_zip(bytes);
  // These three state their own size.
  if (is_tflite || bytes.starts_with("BM") || bytes.starts_with("RIFF")) return with_stamp(std::move(bytes), stamp, 0);
  if (bytes.starts_with('\x08')) return with_stamp(std::move(bytes += onnx_entry_opening()), stamp, 0);
  const auto [opening, closing] = bytes.starts_with('<') ? std::pair("<!-- "s, " -->\n"s) : std::pair("# "s, "\n"s);
  return with_stamp(std::move(bytes += opening), stamp, closing.size()) += closing;
}

void stamp_video(const std::filesystem::path& file, const Stamp& stamp) {
  const std::string extension = extension_of(file);
  std::string padding;  // The header of the format's padding element.
  if (extension == ".mp4" || extension == ".mov" || extension == ".m4v")
    padding = big_endian(stamp_size + 8, 4) + "free";
  if (extension == ".mkv" || extension == ".webm") padding = "\xEC" + big_endian(0x80 + stamp_size, 1);
  if (extension == ".avi") padding = "JUNK" + big_endian(stamp_size, 1) + "\0\0\0"s;
  if (padding.empty()) return;
  const std::string ending = with_stamp(read_ending(file, checked_size) + padding, stamp, 0);
  std::ofstream video(file, std::ios::binary | std::ios::app);
  video << std::string_view(ending).substr(ending.size() - padding.size() - stamp_size);
}

std::optional<Stamp> stamp_in(std::string_view bytes) {
  const std::size_t start = bytes.find(stamp_mark, bytes.size() - std::min(bytes.size(), ending_size));
  if (start == std::string_view::npos || bytes.size() - start < stamp_size) return std::nullopt;
  std::array<std::uint32_t, 5> numbers{};
  for (const char* field = &bytes[start + stamp_mark.size()]; std::uint32_t& number : numbers) {
    std::from_chars(field + 1, field + number_width, number, 16);
    field += number_width;
  }
  if (numbers[4] != content_checksum(bytes.substr(0, start), bytes.size() - start - stamp_size)) return std::nullopt;
  return Stamp{numbers[0], numbers[1], numbers[2], numbers[3] != 0};
}

std::optional<Stamp> stamp_of(const std::filesystem::path& file) {
  return has_stamp(file) ? stamp_in(read_ending(file, checked_size + ending_size)) : std::nullopt;
}

bool has_stamp(const std::filesystem::path& file) {
  return read_ending(file, ending_size).find(stamp_mark) != std::string::npos;
}

}  // namespace detquant
