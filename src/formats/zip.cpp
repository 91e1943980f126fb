#include "formats/zip.hpp"

#include <zlib.h>

#include "core/bytes.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/stamp.hpp"

namespace detquant {
namespace {

/// Deflate's highest possible compression ratio.
constexpr std::uint64_t highest_deflate_ratio = 1032;
/// From the zip format: the value that defers to a Zip64 record, and the signatures of two records.
constexpr std::uint64_t needs_zip64 = 0xFFFFFFFF;
constexpr std::string_view zip_end = "PK\5\6";
constexpr std::string_view zip_entry = "PK\1\2";

/// A zip archive, whose every offset is checked.
struct ZipBytes {
  std::string_view bytes;
  const std::string& label;

  std::string_view part(std::uint64_t at, std::uint64_t size) const {
    if (at > bytes.size() || size > bytes.size() - at) fail("{}: the archive is damaged or cut short", label);
    return bytes.substr(at, size);
  }

  std::uint64_t number(std::uint64_t at, std::size_t size) const {
    const std::uint64_t value = little_endian_at(part(at, size), 0, size);
    if (value == needs_zip64) fail("{}: the archive is over 2 GB; save fewer images or tensors", label);
    return value;
  }
};

std::string inflated(std::string_view packed, std::uint64_t size, const std::string& label) {
  if (size / highest_deflate_ratio > packed.size()) fail("{}: the archive is damaged", label);
  std::string bytes(size, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data())),
                  .avail_in = static_cast<uInt>(packed.size()),
                  .next_out = reinterpret_cast<Bytef*>(bytes.data()),
                  .avail_out = static_cast<uInt>(size)};
  const bool whole = inflateInit2(&stream, -MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  if (!whole) fail("{}: the archive is damaged", label);
  return bytes;
}

}  // namespace

std::string ZipEntry::unpacked(const std::string& label) const {
  std::string bytes = is_deflated ? inflated(packed, size, label) : std::string(packed);
  if (detquant::checksum(bytes) != checksum) fail("{}: the archive is damaged", label);
  return bytes;
}

bool ends_in_zip(std::string_view bytes) { return bytes.rfind(zip_end) != std::string_view::npos; }

std::vector<ZipEntry> zip_entries(std::string_view bytes, const std::string& label) {
  const ZipBytes zip{bytes, label};
  const std::size_t end = bytes.rfind(zip_end);
  const std::uint64_t directory = zip.number(end + 16, 4);
  // An archive that was appended to another file may count its offsets from its own start.
  const std::uint64_t directory_end = directory + zip.number(end + 12, 4);
  const bool is_shifted = directory_end < end && zip.part(directory, 4) != zip_entry;
  const std::uint64_t origin = is_shifted ? end - directory_end : 0;

  std::vector<ZipEntry> entries;
  std::uint64_t entry = origin + directory;
  std::uint64_t next_free = 0;
  std::uint64_t total = 0;
  for (std::uint64_t left = zip.number(end + 10, 2); left > 0; --left) {
    const std::string_view name = zip.part(entry + 46, zip.number(entry + 28, 2));
    const std::uint64_t local = origin + zip.number(entry + 42, 4);
    // Entries that overlap would let a small file stand for a huge one.
    if (zip.part(entry, 4) != zip_entry || local < next_free) fail("{}: the archive is damaged", label);
    const std::uint64_t start = local + 30 + zip.number(local + 26, 2) + zip.number(local + 28, 2);
    const std::string_view packed = zip.part(start, zip.number(entry + 20, 4));
    next_free = start + packed.size();
    entries.push_back({name, packed, zip.number(entry + 10, 2) != 0, zip.number(entry + 24, 4),
                       little_endian_at(bytes, entry + 16, 4)});
    limits::check_bytes(label, "what it unpacks to", total += entries.back().size);
    entry += 46 + name.size() + zip.number(entry + 30, 2) + zip.number(entry + 32, 2);
  }
  return entries;
}

std::string with_zip(std::string bytes, const std::vector<std::pair<std::string, std::string>>& files) {
  const auto number = [](std::uint64_t value, int size) {
    std::string text;
    for (int index = 0; index < size; ++index) text += static_cast<char>(value >> (8 * index));
    return text;
  };
  constexpr int version = 20;      // Zip 2.0, which every reader supports.
  constexpr int first_day = 0x21;  // 1980-01-01, so that the bytes do not depend on today.
  std::string directory;
  for (const auto& [name, content] : files) {
    const std::string common = number(version, 2) + number(0, 6) + number(first_day, 2) + number(checksum(content), 4) +
                               number(content.size(), 4) + number(content.size(), 4) + number(name.size(), 2) +
                               number(0, 2);
    directory += fmt::format("{}{}{}{}{}{}", zip_entry, number(version, 2), common, std::string(10, '\0'),
                             number(bytes.size(), 4), name);
    bytes.append("PK\3\4").append(common).append(name).append(content);
  }
  const std::string end = number(0, 4) + number(files.size(), 2) + number(files.size(), 2) +
                          number(directory.size(), 4) + number(bytes.size(), 4) + number(0, 2);
  return std::move(bytes.append(directory).append(zip_end).append(end));
}

}  // namespace detquant
