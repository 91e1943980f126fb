#include "core/draft.hpp"

#include <algorithm>
#include <cerrno>
#include <ranges>
#include <system_error>
#include <vector>

#include "core/fail.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

/// The folder, or the nearest above it that exists. It is empty for the working directory.
fs::path nearest_folder(fs::path folder) {
  std::error_code unreadable;
  while (folder.has_relative_path() && !fs::exists(folder, unreadable)) folder = folder.parent_path();
  if (!folder.empty() && !fs::is_directory(folder, unreadable))
    fail("{}: cannot write into it: it is not a folder", folder.string());
  return folder;
}

/// So that a private file stays private.
void copy_permissions(const fs::path& replaced, const fs::path& draft) {
  std::error_code ignored;
  const fs::file_status status = fs::status(replaced, ignored);
  if (fs::is_regular_file(status)) fs::permissions(draft, status.permissions() & fs::perms::all, ignored);
}

/// A file that has been put in its place.
struct Placed {
  fs::path target;
  fs::path replaced;  ///< Another name for what was there, or empty.
  fs::path folder;    ///< The nearest that existed before.

  void undo() const {
    std::error_code ignored;
    if (!replaced.empty()) return fs::rename(replaced, target, ignored);
    // Only empty folders can be removed, so this stops at the first that holds another file.
    for (fs::path made = target; made != folder && fs::remove(made, ignored);) made = made.parent_path();
  }
};

}  // namespace

fs::path Draft::add(const fs::path& target) {
  const fs::path folder = nearest_folder(target.parent_path());
  const ScratchFolder& hidden = hidden_.try_emplace(folder, folder.empty() ? "." : folder).first->second;
  const fs::path draft = hidden.path() / "new" / target.lexically_relative(folder);
  if (!targets_.emplace(draft, target).second)
    fail("{}: two of the inputs would both be written to it", target.string());
  std::error_code error;
  fs::create_directories(draft.parent_path(), error);
  if (error) fail("{}: cannot write it: {}", target.string(), error.message());
  return draft;
}

fs::path Draft::write(const fs::path& target, std::string_view bytes) {
  DraftFile file(*this, target);
  file.write(bytes);
  file.close();
  return file.path();
}

void Draft::commit() {
  std::vector<Placed> placed;
  for (const auto& [draft, target] : targets_) {
    Placed file{target, {}, nearest_folder(target.parent_path())};
    std::error_code error;
    const bool replaces = fs::exists(fs::symlink_status(target, error));
    if (replaces) fs::create_hard_link(target, file.replaced = fs::path(draft) += ".replaced", error);
    error.clear();  // Without links nothing can be undone, but the files can still be written.
    if (target.has_parent_path()) fs::create_directories(target.parent_path(), error);
    copy_permissions(target, draft);
    if (!error) fs::rename(draft, target, error);
    if (error) {
      std::ranges::for_each(std::views::reverse(placed), &Placed::undo);
      fail("{}: cannot write it: {}", target.string(), error.message());
    }
    placed.push_back(std::move(file));
  }
}

DraftFile::DraftFile(Draft& draft, const fs::path& target)
    : target_(target), path_(draft.add(target)), stream_(path_, std::ios::binary) {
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

void check_writable(const fs::path& target) {
  if (nearest_folder(target.parent_path()) != target.parent_path())
    fail("{}: cannot write it: {}", target.string(), std::generic_category().message(ENOENT));
  Draft().write(target, "");
}

}  // namespace detquant
