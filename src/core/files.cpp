#include "core/files.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <thread>

#include "core/fail.hpp"
#include "core/limits.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

std::string last_error() { return std::generic_category().message(errno); }

std::string read_within(const fs::path& path, std::uint64_t most) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::is_directory(status)) fail("{}: expected a file, but it is a folder", path.string());
  if (fs::is_character_file(status) || fs::is_block_file(status))
    fail("{}: expected a file, but it is a device", path.string());
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("{}: cannot read it: {}", path.string(), last_error());
  const std::uint64_t size = fs::is_regular_file(status) ? fs::file_size(path, ignored) : 0;
  limits::check_bytes(path.string(), "its size", size, most);
  std::string bytes;
  bytes.reserve(size);
  for (std::array<char, 1 << 16> block; file;) {
    file.read(block.data(), block.size());
    if (file.bad()) fail("{}: cannot read it: {}", path.string(), last_error());
    limits::check_bytes(path.string(), "its size", bytes.size() + file.gcount(), most);
    bytes.append(block.data(), file.gcount());
  }
  return bytes;
}

std::string as_text(std::string bytes) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (bytes.starts_with(byte_order_mark)) bytes.erase(0, byte_order_mark.size());
  if (bytes.find('\n') == std::string::npos) std::ranges::replace(bytes, '\r', '\n');
  return bytes;
}

/// Beside the file, since a rename is atomic only within one file system.
fs::path draft_of(const fs::path& path) {
  return path.parent_path() /
         fmt::format(".detquant-{}-{:x}.part", getpid(), std::hash<std::thread::id>()(std::this_thread::get_id()));
}

[[noreturn]] void abandon(const fs::path& path, const std::string& reason) {
  std::error_code ignored;
  fs::remove(draft_of(path), ignored);
  fail("{}: cannot write it: {}", path.string(), reason);
}

void write_draft(const fs::path& path, std::string_view bytes) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) abandon(path, "it is a folder");
  if (fs::is_other(path, ignored)) abandon(path, "it is not an ordinary file");
  std::ofstream file(draft_of(path), std::ios::binary);
  if (file) copy_permissions(path, draft_of(path));
  if (file) file.write(bytes.data(), std::ssize(bytes));
  if (file) file.close();
  if (!file) abandon(path, last_error());
}

}  // namespace

std::string extension_of(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

std::string read_file(const fs::path& path) { return read_within(path, limits::file_bytes); }

std::string read_text(const fs::path& path) { return as_text(read_file(path)); }

std::string read_settings(const fs::path& path) { return as_text(read_within(path, limits::settings_bytes)); }

void copy_permissions(const fs::path& replaced, const fs::path& draft) {
  std::error_code ignored;
  const fs::file_status status = fs::status(replaced, ignored);
  if (fs::is_regular_file(status)) fs::permissions(draft, status.permissions() & fs::perms::all, ignored);
}

void check_writable(const fs::path& path) {
  write_draft(path, "");
  fs::remove(draft_of(path));
}

void write_file(const fs::path& path, std::string_view bytes) {
  write_draft(path, bytes);
  if (std::rename(draft_of(path).c_str(), path.c_str()) != 0) abandon(path, last_error());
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
