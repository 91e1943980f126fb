#include "core/job.hpp"

#include <sys/stat.h>

#include <fstream>

#include "core/fail.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

/// The same under every name of a file: links, other mounts, and either case where the file system ignores it.
std::optional<std::pair<std::uintmax_t, std::uintmax_t>> identity_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

const char* whose(const fs::path& file) {
  if (stamp_of(file)) return "detquant made it from something else, or with another verb";
  return has_stamp(file) ? "it has been changed since detquant wrote it" : "it is not the result of this same job";
}

}  // namespace

Job::Job(std::string_view verb, std::uint32_t subject, std::vector<fs::path> inputs, bool overwrite)
    : stamp{checksum(verb, subject), subject}, inputs_(std::move(inputs)), overwrite_(overwrite) {
  for (const fs::path& input : inputs_) {
    if (const auto identity = identity_of(input)) identities_.insert(*identity);
  }
}

void Job::claim(const fs::path& file) const {
  const std::optional<Stamp> found = stamp_of(file);
  claim(file, found && found->job == stamp.job);
}

void Job::claim(const fs::path& file, bool is_own) const {
  const auto identity = identity_of(file);
  if (!identity) return;
  if (identities_.contains(*identity))
    fail("{}: it is an input of this run; choose another name for the output", file.string());
  if (fs::is_directory(file)) fail("{}: cannot write it: it is a folder", file.string());
  if (!fs::is_regular_file(file)) fail("{}: cannot write it: it is not an ordinary file", file.string());
  if (is_own || overwrite_ || fs::file_size(file) == 0) return;
  fail("{}: it exists, and {}. Choose another name for the output, or pass --overwrite", file.string(), whose(file));
}

bool opens_with(const fs::path& file, std::string_view opening) {
  std::string start(opening.size(), '\0');
  std::error_code unreadable;
  if (fs::is_regular_file(file, unreadable))
    std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start == opening;
}

}  // namespace detquant
