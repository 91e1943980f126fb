#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <string_view>

#include "core/files.hpp"

namespace detquant {

/// All the files that one run of a verb writes. They stay hidden until `commit`, and then appear together or not at
/// all. The verb's Job decides whether they may replace existing files.
class Draft {
 public:
  /// The temporary path for `target`. Files for one folder stay together and keep their names.
  std::filesystem::path add(const std::filesystem::path& target);
  /// Adds a whole file, and returns its temporary path.
  std::filesystem::path write(const std::filesystem::path& target, std::string_view bytes);

  /// Makes the folders that the files need.
  void commit();

 private:
  /// One for each destination folder, since a rename works only within one file system.
  std::map<std::filesystem::path, ScratchFolder> hidden_;
  std::map<std::filesystem::path, std::filesystem::path> targets_;  ///< By temporary path.
};

/// One file of a draft, open for writing.
class DraftFile {
 public:
  DraftFile(Draft& draft, const std::filesystem::path& target);

  const std::filesystem::path& path() const { return path_; }
  void write(std::string_view bytes);
  void close();

 private:
  void check() const;

  std::filesystem::path target_;
  std::filesystem::path path_;
  std::ofstream stream_;
};

/// Fails now, before any long work, unless the file's folder exists and can be written to.
void check_writable(const std::filesystem::path& target);

}  // namespace detquant
