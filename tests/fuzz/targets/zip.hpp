#pragma once

#include <zlib.h>

#include <map>
#include <string>

namespace detquant::fuzz {

inline std::string little_endian(std::size_t value, int size) {
  std::string bytes;
  for (int byte = 0; byte < size; ++byte) bytes += static_cast<char>(value >> (8 * byte));
  return bytes;
}

/// An archive of small files, by name.
inline std::string zip_of(const std::map<std::string, std::string>& files, bool deflated) {
  std::string body;
  std::string directory;
  for (const auto& [name, bytes] : files) {
    const std::string last_block = "\1" + little_endian(bytes.size(), 2) + little_endian(~bytes.size(), 2);
    const std::string packed = deflated ? last_block + bytes : bytes;
    const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    const std::string header = little_endian(20, 4) + little_endian(deflated ? Z_DEFLATED : 0, 6) +
                               little_endian(checksum, 4) + little_endian(packed.size(), 4) +
                               little_endian(bytes.size(), 4) + little_endian(name.size(), 4);
    directory.append("PK\1\2").append(2, 0).append(header).append(10, 0).append(little_endian(body.size(), 4) + name);
    body.append("PK\3\4").append(header).append(name).append(packed);
  }
  return body + directory + "PK\5\6" + little_endian(0, 4) + little_endian(files.size(), 2) +
         little_endian(files.size(), 2) + little_endian(directory.size(), 4) + little_endian(body.size(), 6);
}

}  // namespace detquant::fuzz
