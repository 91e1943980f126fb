#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace detquant {

/// With its dot, in lower case.
std::string extension_of(const std::filesystem::path& path);

/// The whole file, or all that a pipe gives. Fails with its name and the reason.
std::string read_file(const std::filesystem::path& path);

/// The same, less a UTF-8 byte order mark, and with line feeds if its lines end in carriage returns alone.
std::string read_text(const std::filesystem::path& path);

/// The same, under the lower limit of YAML and cfg files.
std::string read_settings(const std::filesystem::path& path);

/// So that a private file stays private. Does nothing if there is no file to replace.
void copy_permissions(const std::filesystem::path& replaced, const std::filesystem::path& draft);

/// Fails now, before any long work, if `write_file` would.
void check_writable(const std::filesystem::path& path);

/// Replaces the file in one step, so that a failure leaves what was there before.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// A new private folder, removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  /// Hidden in a folder of the user's.
  explicit ScratchFolder(const std::filesystem::path& parent);
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace detquant
