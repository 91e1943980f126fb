#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "core/files.hpp"

namespace detquant {

/// Files that are written bit by bit. They lie hidden until `commit`, so a failure leaves what was there before.
class Draft {
 public:
  /// The files are for `folder`, which `commit` makes if need be. None may replace one of `inputs`.
  Draft(std::filesystem::path folder, const std::vector<std::filesystem::path>& inputs);

  const std::filesystem::path& folder() const { return folder_; }

  /// Where to write what will be `name` in the folder. Fails if it could not be put there.
  std::filesystem::path add(const std::filesystem::path& name);

  void commit() const;

 private:
  std::filesystem::path folder_;
  std::set<std::pair<std::uintmax_t, std::uintmax_t>> inputs_;  ///< By device and inode.
  ScratchFolder hidden_;
};

/// One file of a draft, open for writing.
class DraftFile {
 public:
  DraftFile(Draft& draft, const std::filesystem::path& name);

  void write(std::string_view bytes);
  void close();

 private:
  void check() const;

  std::filesystem::path target_;
  std::ofstream stream_;
};

}  // namespace detquant
