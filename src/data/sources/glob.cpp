#include "data/sources/glob.hpp"

#include <fnmatch.h>

#include "data/sources/folder.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;
using Part = fs::path::const_iterator;

/// By lstat, so that a broken link is reported as one.
bool is_there(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(fs::symlink_status(path, unreadable));
}

void match(const fs::path& base, Part part, const Part& end, std::vector<fs::path>& found) {
  if (part == end) return found.push_back(base.empty() ? "." : base);
  const Part next = std::next(part);
  // Also a name that only looks like a pattern, such as "trip [2024]".
  if (is_there(base / *part)) return match(base / *part, next, end, found);
  const bool any_depth = *part == "**";
  if (any_depth) match(base, next, end, found);
  std::error_code no_folder;
  for (const auto& entry : fs::directory_iterator(base.empty() ? "." : base, no_folder)) {
    const fs::path name = entry.path().filename();
    if (is_hidden(name)) continue;
    if (!any_depth) {
      if (fnmatch(part->c_str(), name.c_str(), FNM_NOESCAPE) == 0) match(base / name, next, end, found);
    } else if (next != end && !entry.is_symlink() && entry.is_directory()) {
      match(base / name, part, end, found);
    }
  }
}

}  // namespace

bool is_glob(const fs::path& path) {
  return path.string().find_first_of("*?[") != std::string::npos && !is_there(path);
}

std::vector<fs::path> expand_glob(const fs::path& pattern) {
  std::vector<fs::path> found;
  match({}, pattern.begin(), pattern.end(), found);
  return found;
}

}  // namespace detquant
