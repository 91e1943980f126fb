#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "data/decode.hpp"
#include "data/folder.hpp"
#include "data/image_set.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

/// The name counts too, so that a damaged image is reported rather than passed over.
bool is_jpeg_or_png(const fs::path& path) {
  constexpr std::array extensions{".jpg", ".jpeg", ".png"};
  return std::ranges::count(extensions, extension_of(path)) > 0 || starts_like_image(path);
}

bool is_other_image(const fs::path& path) {
  constexpr std::array extensions{".avif", ".bmp", ".dng", ".gif", ".heic", ".heif", ".jp2",
                                  ".jxl",  ".pgm", ".ppm", ".tif", ".tiff", ".webp"};
  return std::ranges::count(extensions, extension_of(path)) > 0;
}

/// Images in other formats stay in, so that the user is told when they are skipped.
Paths images_in_folder(const fs::path& folder) {
  Paths images;
  std::set<std::string> other_formats;
  bool any_readable = false;
  for (const fs::path& file : files_under(folder)) {
    if (is_jpeg_or_png(file)) {
      any_readable = true;
      images.push_back(file);
    } else if (is_other_image(file)) {
      other_formats.insert(extension_of(file));
      images.push_back(file);
    }
  }
  if (any_readable) return images;
  if (images.empty()) fail("{}: there are no JPEG or PNG images in this folder", folder.string());
  fail("{}: there are no JPEG or PNG images in this folder, only {} files: convert them first", folder.string(),
       fmt::join(other_formats, " and "));
}

Paths images_in_list(const fs::path& list) {
  Paths images;
  for (const Line& line : read_lines(list)) {
    const fs::path entry = list.parent_path() / portable_path(line.text);
    std::error_code error;
    const fs::file_status status = fs::status(entry, error);
    if (error) fail("{}: line {}: cannot read {:?}: {}", list.string(), line.number, entry.string(), error.message());
    std::ranges::copy(fs::is_directory(status) ? images_in_folder(entry) : Paths{entry}, std::back_inserter(images));
  }
  if (images.empty()) fail("{}: the list names no images", list.string());
  return images;
}

Paths images_at(const fs::path& path) {
  if (is_folder(path)) return images_in_folder(path);
  if (is_jpeg_or_png(path)) return {path};
  constexpr std::array list_extensions{"", ".txt", ".lst", ".list"};
  if (std::ranges::count(list_extensions, extension_of(path)) > 0) return images_in_list(path);
  fail("{}: expected a JPEG or PNG image, a folder of them, or a .txt file that lists them", path.string());
}

void check_pixels(const Image& image, std::size_t index) {
  if (image.width <= 0 || image.height <= 0) {
    fail("image {} in memory: it has no pixels ({}x{})", index, image.width, image.height);
  }
  const std::size_t expected = std::size_t{3} * image.width * image.height;
  if (image.rgb.size() != expected) {
    fail("image {} in memory: {}x{} RGB pixels take {} bytes, but it has {}", index, image.width, image.height,
         expected, image.rgb.size());
  }
}

/// The file's own name is not resolved: links of different names may have different labels.
fs::path identity_of(const fs::path& file) { return fs::canonical(fs::absolute(file).parent_path()) / file.filename(); }

}  // namespace

ImageSet find_images(const std::vector<ImageSource>& sources) {
  if (sources.empty()) fail("no images were given");
  Paths files;
  ImageSet in_memory;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (const auto* image = std::get_if<Image>(&sources[index])) {
      check_pixels(*image, index);
      in_memory.emplace_back(image);
    } else {
      std::ranges::move(images_at(std::get<fs::path>(sources[index])), std::back_inserter(files));
    }
  }
  std::ranges::sort(files);
  ImageSet images;
  std::set<fs::path> seen;
  for (const fs::path& file : files) {
    if (seen.insert(identity_of(file)).second) images.emplace_back(file);
  }
  images.insert(images.end(), in_memory.begin(), in_memory.end());
  return images;
}

}  // namespace detquant
