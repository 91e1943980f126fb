#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

// A short text near the end of each file that we write, in a place that the format's readers pass over. It tells a
// later run whether the file is the result of the same job, and unchanged since, so that replacing it loses nothing.
namespace detquant {

struct Stamp {
  std::uint32_t job = 0;        ///< A checksum of the verb and of what it worked on.
  std::uint32_t origin = 0;     ///< A checksum of the original model that this file derives from.
  std::uint32_t companion = 0;  ///< A checksum of a file written beside it, whose format has no room for a stamp.
  bool passed = true;
};

/// Its key, where it is an entry of a model's metadata.
constexpr std::string_view stamp_key = "detquant.stamp";

std::uint32_t checksum(std::string_view bytes, std::uint32_t so_far = 0);

/// For an ONNX or TFLite model, a JPEG, PNG, BMP or WebP picture, an HTML page, or YAML.
std::string stamped(std::string bytes, const Stamp& stamp);

/// Does nothing unless the file is MP4, QuickTime, Matroska or AVI, since the others have no room for it.
void stamp_video(const std::filesystem::path& file, const Stamp& stamp);

/// Absent if there is none, or if the bytes have changed since.
std::optional<Stamp> stamp_in(std::string_view bytes);
std::optional<Stamp> stamp_of(const std::filesystem::path& file);

/// Whether the file has a stamp, valid or not. This reads only the last few bytes.
bool has_stamp(const std::filesystem::path& file);

}  // namespace detquant
