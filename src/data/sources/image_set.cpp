#include "data/sources/image_set.hpp"

#include <utility>

#include "core/random.hpp"
#include "data/images/decode.hpp"
#include "data/sources/readable.hpp"

namespace detquant {
namespace {

ImageSet keep_readable(const ImageSet& images, std::size_t count, const Workers& workers, Warnings& warnings) {
  ImageSet kept;
  for (const auto& image : first_readable(images, count, workers, warnings)) kept.push_back(images[image.index]);
  return kept;
}

}  // namespace

ImageSet draw_images(const ImageSet& images, std::size_t count, const Workers& workers, Warnings& warnings) {
  ImageSet shuffled = images;
  Random random(0);
  for (std::size_t left = shuffled.size(); left > 1; --left)
    std::swap(shuffled[left - 1], shuffled[random.below(left)]);
  return keep_readable(shuffled, count, workers, warnings);
}

ImageSet readable_images(const ImageSet& images, const Workers& workers, Warnings& warnings) {
  return keep_readable(images, images.size(), workers, warnings);
}

Image load_image(const ImageRef& image) {
  if (const auto* pixels = std::get_if<const Image*>(&image)) return **pixels;
  if (const auto* frame = std::get_if<StoredFrame>(&image)) return decode_image(frame->file);
  return decode_image(std::get<std::filesystem::path>(image));
}

}  // namespace detquant
