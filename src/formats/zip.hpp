#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace detquant {

/// One file of a zip archive. It points into the archive's bytes.
struct ZipEntry {
  std::string_view name;
  std::string_view packed;
  bool is_deflated = false;
  std::uint64_t size = 0;  ///< Unpacked.
  std::uint64_t checksum = 0;

  std::string unpacked(const std::string& label) const;
};

bool ends_in_zip(std::string_view bytes);

/// Other bytes may come before the archive. `label` is for messages.
std::vector<ZipEntry> zip_entries(std::string_view bytes, const std::string& label);

/// The bytes, and after them an archive of these files, by name. They are stored uncompressed, as MediaPipe needs.
std::string with_zip(std::string bytes, const std::vector<std::pair<std::string, std::string>>& files);

}  // namespace detquant
