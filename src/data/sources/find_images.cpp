#include <algorithm>

#include "data/sources/find_files.hpp"
#include "data/sources/image_set.hpp"
#include "data/video/sample_frames.hpp"

namespace detquant {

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

ImageSet find_images(const std::vector<ImageSource>& sources, const ImageNeed& need, Warnings& warnings) {
  if (sources.empty()) fail("no images were given");
  ImageSet images;
  std::vector<Video> videos;
  const std::vector<std::filesystem::path> files = find_files(sources, need.split);
  const bool has_images = !std::ranges::all_of(files, is_video);
  for (const std::filesystem::path& file : files) {
    if (!is_video(file)) {
      images.emplace_back(file);
    } else if (need.labelled && has_images) {
      warnings.push_back(fmt::format("skipped {}: a video's frames have no labels", file.string()));
    } else if (const std::optional<Video> video = probe_or_skip(file, sources, has_images, warnings)) {
      videos.push_back(*video);
    }
  }
  for (const ImageRef& frame : sample_frames(videos, need.frames)) images.push_back(frame);
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (const auto* image = std::get_if<Image>(&sources[index])) {
      check_pixels(*image, index);
      images.emplace_back(image);
    }
  }
  return images;
}

}  // namespace detquant
