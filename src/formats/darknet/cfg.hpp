#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace detquant {

/// One [section] of a cfg file. Names, keys and values are in lower case, with no spaces.
struct CfgSection {
  struct Entry {
    std::string value;
    int line = 0;
  };

  /// No count in a real network is near it, and the product of a few stays within 64 bits.
  static constexpr std::int64_t largest = 1 << 16;

  std::string file;
  std::string name;
  int line = 0;
  std::map<std::string, Entry> entries;

  bool has(const std::string& key) const { return entries.contains(key); }
  /// The key's own if it has one, else the section's.
  int line_of(const std::string& key) const { return has(key) ? entries.at(key).line : line; }
  std::string word(const std::string& key, const std::string& fallback) const;
  /// Empty if the key is absent.
  std::vector<float> numbers(const std::string& key) const;
  std::vector<std::int64_t> integers(const std::string& key, std::int64_t least, std::int64_t most = largest) const;
  float number(const std::string& key, float fallback) const;
  /// With no fallback, the key must be there.
  std::int64_t integer(const std::string& key, std::optional<std::int64_t> fallback, std::int64_t least = 1,
                       std::int64_t most = largest) const;
  bool flag(const std::string& key) const { return number(key, 0) != 0; }

  /// Fails with the file, the key's line and the section.
  [[noreturn]] void refuse(const std::string& key, const std::string& cause) const;
};

/// The first is [net].
std::vector<CfgSection> read_cfg(const std::filesystem::path& path);

}  // namespace detquant
