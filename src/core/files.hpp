#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace detquant {

/// With its dot, in lower case.
std::string extension_of(const std::filesystem::path& path);

/// For a file that is too large to hold at once. It fails as `read_file` does.
std::ifstream open_file(const std::filesystem::path& path);

/// The whole file, or all that a pipe gives. Fails with its name and the reason.
std::string read_file(const std::filesystem::path& path);

/// The same, less a UTF-8 byte order mark, and with line feeds if its lines end in carriage returns alone.
std::string read_text(const std::filesystem::path& path);

/// The same, under the lower limit of YAML and cfg files.
std::string read_settings(const std::filesystem::path& path);

/// For a file in a scratch folder. What the user gets goes through a Draft.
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
