#include "data/find_files.hpp"
#include "data/image_set.hpp"
#include "data/sample_frames.hpp"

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

ImageSet find_images(const std::vector<ImageSource>& sources, const ImageNeed& need) {
  if (sources.empty()) fail("no images were given");
  ImageSet images;
  std::vector<Video> videos;
  for (const std::filesystem::path& file : find_files(sources, need.split)) {
    if (is_video(file)) {
      videos.push_back(probe_video(file));
    } else {
      images.emplace_back(file);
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
