#pragma once

#include <optional>
#include <string>

namespace detquant {

/// Bytes as text that metadata can hold: a zlib stream in base64.
std::string pack(const std::string& bytes);

/// Absent if the text is damaged, which the stream's checksum shows, or holds more than any decode could.
std::optional<std::string> unpack(const std::string& text);

}  // namespace detquant
