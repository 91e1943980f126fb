#pragma once

#include <filesystem>
#include <set>
#include <vector>

#include "core/stamp.hpp"

namespace detquant {

/// One run of a verb, as far as it decides which files that run may replace.
class Job {
 public:
  /// `subject` is a checksum of what the verb works on. No output may replace one of `inputs`.
  Job(std::string_view verb, std::uint32_t subject, std::vector<std::filesystem::path> inputs, bool overwrite);

  Stamp stamp;  ///< For the files that it writes.

  const std::vector<std::filesystem::path>& inputs() const { return inputs_; }

  /// Fails unless writing the file loses nothing: it is absent or empty, or it has this job's stamp, or the user has
  /// allowed it.
  void claim(const std::filesystem::path& file) const { claim(file, has_made(file, stamp.job)); }
  /// The same where `is_own` says whether it is the result of an earlier run of this job.
  void claim(const std::filesystem::path& file, bool is_own) const;

 private:
  static bool has_made(const std::filesystem::path& file, std::uint32_t job);

  std::vector<std::filesystem::path> inputs_;
  std::set<std::pair<std::uintmax_t, std::uintmax_t>> identities_;  ///< Of the inputs, by device and inode.
  bool overwrite_;
};

/// Whether the file starts so. Our JSON files have no room for a stamp, and are known by that.
bool opens_with(const std::filesystem::path& file, std::string_view opening);

}  // namespace detquant
