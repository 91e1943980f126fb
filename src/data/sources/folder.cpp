#include "data/sources/folder.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

void collect(const fs::path& folder, std::set<fs::path>& visited, std::vector<fs::path>& files) {
  if (!visited.insert(fs::canonical(folder)).second) return;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder), {});
  std::ranges::sort(entries);
  for (const auto& entry : entries) {
    if (is_hidden(entry.path().filename())) continue;
    std::error_code broken_link;
    if (entry.is_directory(broken_link)) {
      collect(entry.path(), visited, files);
    } else if (!entry.is_other(broken_link)) {
      files.push_back(entry.path());
    }
  }
}

}  // namespace

bool is_hidden(const fs::path& name) {
  return name.string().starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

std::vector<fs::path> files_under(const fs::path& folder) {
  std::set<fs::path> visited;
  std::vector<fs::path> files;
  try {
    collect(folder, visited, files);
  } catch (const fs::filesystem_error& error) {
    fail("{}: cannot list it: {}", (error.path1().empty() ? folder : error.path1()).string(), error.code().message());
  }
  return files;
}

bool is_folder(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) fail("{}: cannot read it: {}", path.string(), error.message());
  return fs::is_directory(status);
}

}  // namespace detquant
