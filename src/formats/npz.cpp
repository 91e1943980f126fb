#include <zlib.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "formats/numpy.hpp"

namespace detquant {
namespace {

/// Deflate packs no tighter.
constexpr std::uint64_t highest_deflate_ratio = 1032;
constexpr std::uint64_t needs_zip64 = 0xFFFFFFFF;

/// A zip archive, whose every offset is checked.
struct ZipBytes {
  std::string_view bytes;
  const std::string& label;

  std::string_view part(std::uint64_t at, std::uint64_t size) const {
    if (at > bytes.size() || size > bytes.size() - at) fail("{}: the archive is damaged or cut short", label);
    return bytes.substr(at, size);
  }

  std::uint64_t number(std::uint64_t at, std::size_t size) const {
    std::uint64_t value = 0;
    for (const std::string_view digits = part(at, size); size-- > 0;)
      value = value * 256 + static_cast<unsigned char>(digits[size]);
    return value;
  }
};

struct ZipEntry {
  std::string_view name;
  std::string_view packed;
  bool is_deflated = false;
  std::uint64_t size = 0;  ///< Unpacked.
  std::uint64_t checksum = 0;
};

std::vector<ZipEntry> zip_entries(std::string_view bytes, const std::string& label) {
  const ZipBytes zip{bytes, label};
  const std::size_t end = bytes.rfind("PK\x05\x06");
  if (end == std::string_view::npos) fail("{}: this is not a NumPy .npz archive, or it is cut short", label);
  const auto checked = [&](std::uint64_t value) {
    if (value == needs_zip64) fail("{}: the archive is over 2 GB; save fewer images or tensors", label);
    return value;
  };
  std::vector<ZipEntry> entries;
  std::uint64_t entry = checked(zip.number(end + 16, 4));
  std::uint64_t next_free = 0;
  std::uint64_t total = 0;
  for (std::uint64_t left = zip.number(end + 10, 2); left > 0; --left) {
    const std::string_view name = zip.part(entry + 46, zip.number(entry + 28, 2));
    const std::uint64_t local = checked(zip.number(entry + 42, 4));
    // Entries that overlap would let a small file stand for a huge one.
    if (zip.part(entry, 4) != "PK\x01\x02" || local < next_free) fail("{}: the archive is damaged", label);
    const std::uint64_t start = local + 30 + zip.number(local + 26, 2) + zip.number(local + 28, 2);
    const std::string_view packed = zip.part(start, checked(zip.number(entry + 20, 4)));
    next_free = start + packed.size();
    entries.push_back(
        {name, packed, zip.number(entry + 10, 2) != 0, checked(zip.number(entry + 24, 4)), zip.number(entry + 16, 4)});
    limits::check_bytes(label, "what it unpacks to", total += entries.back().size);
    entry += 46 + name.size() + zip.number(entry + 30, 2) + zip.number(entry + 32, 2);
  }
  return entries;
}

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

NamedTensors read_npz(std::string_view bytes, const std::string& label) {
  NamedTensors arrays;
  for (const ZipEntry& entry : zip_entries(bytes, label)) {
    const std::string stored =
        entry.is_deflated ? inflated(entry.packed, entry.size, label) : std::string(entry.packed);
    if (crc32_z(0, reinterpret_cast<const Bytef*>(stored.data()), stored.size()) != entry.checksum)
      fail("{}: the archive is damaged", label);
    if (!entry.name.ends_with(".npy")) continue;
    const std::string_view name = entry.name.substr(0, entry.name.size() - 4);
    arrays.emplace_back(name, read_npy(stored, fmt::format("{}: '{}'", label, name)));
  }
  return arrays;
}

}  // namespace detquant
