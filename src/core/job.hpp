#pragma once

#include <filesystem>
#include <set>
#include <vector>

#include "core/stamp.hpp"

namespace detquant {

/// Decides which files one run of a verb may replace.
class Job {
 public:
  /// `subject` is a checksum of what the verb works on. No output may replace one of `inputs`.
  Job(std::string_view verb, std::uint32_t subject, std::vector<std::filesystem::path> inputs, bool overwrite);

  Stamp stamp;  ///< For the files that it writes.

  const std::vector<std::filesystem::path>& inputs() const { return inputs_; }

  /// Fails unless the file is absent, is empty or has this job's stamp, or the user passed --overwrite.
  void claim(const std::filesystem::path& file) const;
  /// The same where `is_own` says whether it is the result of an earlier run of this job.
  void claim(const std::filesystem::path& file, bool is_own) const;

 private:
  std::vector<std::filesystem::path> inputs_;
  std::set<std::pair<std::uintmax_t, std::uintmax_t>> identities_;  ///< Of the inputs, by device and inode.
  bool overwrite_;
};

/// Our JSON files have no room for a stamp, so they are recognised by their first bytes.
bool opens_with(const std::filesystem::path& file, std::string_view opening);

}  // namespace detquant
