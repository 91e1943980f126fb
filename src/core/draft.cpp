#include "core/draft.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <optional>
#include <system_error>
#include <utility>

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

/// The folder, or the nearest above it that exists. A rename works only within one file system.
fs::path nearest_folder(const fs::path& folder) {
  fs::path nearest = folder;
  std::error_code unreadable;
  while (nearest.has_relative_path() && !fs::exists(nearest, unreadable)) nearest = nearest.parent_path();
  if (nearest.empty()) return ".";
  if (!fs::is_directory(nearest, unreadable)) fail("{}: cannot write into it: it is not a folder", nearest.string());
  return nearest;
}

}  // namespace

Draft::Draft(fs::path folder, const std::vector<fs::path>& inputs)
    : folder_(std::move(folder)), hidden_(nearest_folder(folder_)) {
  for (const fs::path& input : inputs) {
    if (const auto identity = identity_of(input)) inputs_.insert(*identity);
  }
}

fs::path Draft::add(const fs::path& name) {
  const fs::path target = folder_ / name;
  const fs::path draft = hidden_.path() / name;
  std::error_code error;
  nearest_folder(target.parent_path());
  if (const auto identity = identity_of(target)) {
    if (inputs_.contains(*identity)) {
      fail("{}: it is an input of this run; choose another name for the output", target.string());
    }
    if (!fs::is_regular_file(target, error)) fail("{}: cannot write it: it is not an ordinary file", target.string());
  }
  if (fs::exists(draft, error)) fail("{}: two of the inputs would both be written to it", target.string());
  if (!error) fs::create_directories(draft.parent_path(), error);
  if (error) fail("{}: cannot write it: {}", target.string(), error.message());
  return draft;
}

void Draft::commit() const {
  for (const fs::directory_entry& draft : fs::recursive_directory_iterator(hidden_.path())) {
    if (draft.is_directory()) continue;
    const fs::path target = folder_ / draft.path().lexically_relative(hidden_.path());
    std::error_code error;
    if (target.has_parent_path()) fs::create_directories(target.parent_path(), error);
    copy_permissions(target, draft);
    if (!error) fs::rename(draft, target, error);
    if (error) fail("{}: cannot write it: {}", target.string(), error.message());
  }
}

DraftFile::DraftFile(Draft& draft, const fs::path& name)
    : target_(draft.folder() / name), stream_(draft.add(name), std::ios::binary) {
  check();
}

void DraftFile::write(std::string_view bytes) {
  stream_.write(bytes.data(), std::ssize(bytes));
  check();
}

void DraftFile::close() {
  stream_.close();
  check();
}

void DraftFile::check() const {
  if (!stream_) fail("{}: cannot write it: {}", target_.string(), std::generic_category().message(errno));
}

}  // namespace detquant
