#include "formats/packing.hpp"

#include <yaml-cpp/binary.h>
#include <zlib.h>

#include <new>
#include <vector>

namespace detquant {

std::string pack(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::vector<unsigned char> stream(size);
  if (compress(stream.data(), &size, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != Z_OK)
    throw std::bad_alloc();
  return YAML::EncodeBase64(stream.data(), size);
}

std::optional<std::string> unpack(const std::string& text) {
  constexpr std::size_t most_bytes = std::size_t{1} << 28U;  // Far above any decode graph; stops a zip bomb.
  const std::vector<unsigned char> stream = YAML::DecodeBase64(text);
  for (std::size_t room = std::size_t{1} << 20U; room <= most_bytes; room *= 4) {
    std::string bytes(room, '\0');
    uLongf size = room;
    const int status = uncompress(reinterpret_cast<Bytef*>(bytes.data()), &size, stream.data(), stream.size());
    if (status == Z_OK) return bytes.substr(0, size);
    if (status != Z_BUF_ERROR) break;
  }
  return std::nullopt;
}

}  // namespace detquant
