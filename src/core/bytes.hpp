#pragma once

#include <cstdint>
#include <string_view>

namespace detquant {

/// The number in these bytes, with the lowest first. It is 0 if they reach past the end.
inline std::uint64_t little_endian_at(std::string_view bytes, std::uint64_t at, std::size_t size) {
  std::uint64_t value = 0;
  if (at > bytes.size() || size > bytes.size() - at) return value;
  while (size-- > 0) value = value << 8U | static_cast<std::uint8_t>(bytes[at + size]);
  return value;
}

}  // namespace detquant
