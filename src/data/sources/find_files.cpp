#include "data/sources/find_files.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/stamp.hpp"
#include "data/images/decode.hpp"
#include "data/images/encode.hpp"
#include "data/sources/data_yaml.hpp"
#include "data/sources/folder.hpp"
#include "data/sources/glob.hpp"
#include "data/text.hpp"
#include "data/video/live_source.hpp"
#include "data/video/video.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

void append(Paths& paths, const Paths& more) { paths.insert(paths.end(), more.begin(), more.end()); }

/// The name counts too, so that a damaged image is reported rather than passed over.
bool is_image(const fs::path& path) {
  return has_image_extension(path) || extension_of(path) == ".tif" || extension_of(path) == ".tiff" ||
         starts_like_image(path);
}

/// Image formats that we do not decode. A camera's raw file is a TIFF, but its first image is only a thumbnail.
bool is_other_image(const fs::path& path) {
  constexpr std::array extensions{".arw",  ".avif", ".cr2", ".dng", ".gif", ".heic",
                                  ".heif", ".jp2",  ".jxl", ".nef", ".pgm", ".ppm"};
  return std::ranges::count(extensions, extension_of(path)) > 0;
}

/// `detect` drew it: it has our stamp, or one of the names that `detect` gives by default.
bool is_drawn(const fs::path& file) {
  return file.stem().extension() == ".detected" || file.parent_path().filename() == "detected" || has_stamp(file);
}

/// Images in other formats stay in, so that the user is told when they are skipped. What `detect` drew counts only if
/// there is nothing else.
Paths usable_among(const Paths& files, const fs::path& source, std::string_view where) {
  Paths usable;
  std::set<std::string> other_formats;
  Paths originals;
  for (const fs::path& file : files) {
    if (!is_other_image(file) && !is_video(file) && !is_image(file)) continue;
    if (is_other_image(file)) other_formats.insert(extension_of(file));
    usable.push_back(file);
    if (!is_drawn(file)) originals.push_back(file);
  }
  if (!std::ranges::all_of(originals, is_other_image)) return originals;
  if (!std::ranges::all_of(usable, is_other_image)) return usable;
  fail("{}: there are no JPEG, PNG, BMP, TIFF or WebP images {}{}", source.string(), where,
       usable.empty() ? "" : fmt::format(", only {} files: convert them first", fmt::join(other_formats, " and ")));
}

Paths files_in_folder(const fs::path& folder) { return usable_among(files_under(folder), folder, "in this folder"); }

Paths files_matching(const fs::path& pattern) {
  Paths files;
  for (const fs::path& match : expand_glob(pattern)) {
    std::error_code broken_link;
    if (fs::is_other(match, broken_link)) continue;
    append(files, fs::is_directory(match, broken_link) ? files_under(match) : Paths{match});
  }
  if (files.empty()) fail("{}: no file has this name, or matches it as a pattern", pattern.string());
  return usable_among(files, pattern, "among the files that match");
}

Paths files_in_list(const fs::path& list) {
  Paths files;
  for (const Line& line : read_lines(list)) {
    const fs::path written = portable_path(unquoted(line.text));
    fs::path entry = list.parent_path() / written;
    std::error_code error;
    // Darknet's lists, and those that `find` makes, start from the working directory.
    if (!fs::exists(entry, error) && fs::exists(written, error)) entry = written;
    const fs::file_status status = fs::status(entry, error);
    if (error && line.text.starts_with('#')) continue;
    if (error) fail("{}: line {}: cannot read {:?}: {}", list.string(), line.number, entry.string(), error.message());
    append(files, fs::is_directory(status) ? files_in_folder(entry) : Paths{entry});
  }
  if (files.empty()) fail("{}: the list names no images", list.string());
  return files;
}

Paths files_at(const fs::path& path) {
  if (is_glob(path)) return files_matching(path);
  if (is_folder(path)) return files_in_folder(path);
  if (is_image(path) || is_video(path)) return {path};
  constexpr std::array list_extensions{"", ".txt", ".lst", ".list"};  // The usual names of image lists.
  if (std::ranges::count(list_extensions, extension_of(path)) > 0) return files_in_list(path);
  fail(
      "{}: expected a JPEG, PNG, BMP, TIFF or WebP image, a video, a folder, a .txt file that lists images, or a "
      "data.yaml",
      path.string());
}

Paths files_in_split(const DataYaml& data, Split split) {
  const Paths& entries = split == Split::train && !data.train.empty() ? data.train : data.val;
  if (entries.empty()) {
    fail("{}: it has no {} images", data.file.string(), split == Split::train ? "\"train\" or \"val\"" : "\"val\"");
  }
  Paths files;
  for (const fs::path& entry : entries) append(files, files_at(data.locate(entry)));
  return files;
}

std::string with_padded_numbers(const fs::path& file) {
  constexpr std::size_t width = 20;  // The digits of the largest 64-bit number.
  const std::string name = file.string();
  std::string padded;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
    if (digits > 0 && digits < width) padded.append(width - digits, '0');
    padded += name.substr(at, std::max<std::size_t>(digits, 1));
    at += std::max<std::size_t>(digits, 1);
  }
  return padded;
}

}  // namespace

Paths find_files(const std::vector<ImageSource>& sources, Split split) {
  Paths files;
  for (const ImageSource& source : sources) {
    if (const auto live = as_live_source(source)) fail("{}: only detect and quantize take a live source", live->label);
    const auto* path = std::get_if<fs::path>(&source);
    if (path != nullptr)
      append(files, is_data_yaml(*path) ? files_in_split(read_data_yaml(*path), split) : files_at(*path));
  }
  std::ranges::sort(files);
  Paths distinct;
  std::set<fs::path> seen;
  for (const fs::path& file : files) {
    if (seen.insert(identity_of_file(file)).second) distinct.push_back(file);
  }
  return distinct;
}

Paths files_in_order(const fs::path& source) {
  const bool is_data_set = is_data_yaml(source);
  Paths files = is_data_set ? files_in_split(read_data_yaml(source), Split::train) : files_at(source);
  if (!is_data_set && !is_glob(source) && !is_folder(source)) return files;
  // A video among images would put the pairs out of step.
  if (!std::ranges::all_of(files, is_video)) std::erase_if(files, is_video);
  sort_in_counting_order(files);
  return files;
}

void sort_in_counting_order(Paths& files) { std::ranges::stable_sort(files, {}, with_padded_numbers); }

fs::path identity_of_file(const fs::path& file) {
  return fs::canonical(fs::absolute(file).parent_path()) / file.filename();
}

}  // namespace detquant
