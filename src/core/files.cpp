#include "core/files.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "core/fail.hpp"
#include "core/limits.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

std::string last_error() { return std::generic_category().message(errno); }

/// 0 for a pipe.
std::uint64_t known_size(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) ? fs::file_size(path, ignored) : 0;
}

std::ifstream open_within(const fs::path& path, std::uint64_t most) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::is_directory(status)) fail("{}: expected a file, but it is a folder", path.string());
  if (fs::is_character_file(status) || fs::is_block_file(status))
    fail("{}: expected a file, but it is a device", path.string());
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("{}: cannot read it: {}", path.string(), last_error());
  limits::check_bytes(path.string(), "its size", known_size(path), most);
  return file;
}

std::string read_within(const fs::path& path, std::uint64_t most) {
  std::ifstream file = open_within(path, most);
  std::string bytes;
  bytes.reserve(known_size(path));
  for (std::array<char, 1 << 16> block; file;) {
    file.read(block.data(), block.size());
    if (file.bad()) fail("{}: cannot read it: {}", path.string(), last_error());
    limits::check_bytes(path.string(), "its size", bytes.size() + file.gcount(), most);
    bytes.append(block.data(), file.gcount());
  }
  return bytes;
}

std::string as_text(std::string bytes) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";  // U+FEFF in UTF-8.
  if (bytes.starts_with(byte_order_mark)) bytes.erase(0, byte_order_mark.size());
  if (bytes.find('\n') == std::string::npos) std::ranges::replace(bytes, '\r', '\n');
  return bytes;
}

}  // namespace

std::string extension_of(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

std::ifstream open_file(const fs::path& path) { return open_within(path, limits::file_bytes); }

std::string read_file(const fs::path& path) { return read_within(path, limits::file_bytes); }

std::string read_text(const fs::path& path) { return as_text(read_file(path)); }

std::string read_settings(const fs::path& path) { return as_text(read_within(path, limits::settings_bytes)); }

void write_file(const fs::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  if (file) file.write(bytes.data(), std::ssize(bytes));
  if (file) file.close();
  if (!file) fail("{}: cannot write it: {}", path.string(), last_error());
}

ScratchFolder::ScratchFolder() {
  std::string pattern = (fs::temp_directory_path() / "detquant-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) fail("{}: cannot make a temporary folder: {}", pattern, last_error());
  path_ = pattern;
}

ScratchFolder::ScratchFolder(const fs::path& parent) {
  std::string pattern = (parent / ".detquant-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) fail("{}: cannot write into this folder: {}", parent.string(), last_error());
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace detquant
