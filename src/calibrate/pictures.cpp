#include "calibrate/pictures.hpp"

#include <algorithm>
#include <utility>

#include "data/augment/drawn_scene.hpp"
#include "data/images/prepare.hpp"

namespace detquant {
namespace {

/// A photo is kept at no more than this many times the input's size, where the smallest crop still fills the input.
constexpr int most_magnification = 3;
/// On disk. The photos past it are decoded each time.
constexpr std::size_t most_kept_bytes = std::size_t{2} << 30U;

Size with_longest_side(const Image& image, int side) {
  const double gain = static_cast<double>(side) / std::max(image.width, image.height);
  return {std::max(1, static_cast<int>(image.width * gain)), std::max(1, static_cast<int>(image.height * gain))};
}

}  // namespace

AugmentedPictures::AugmentedPictures(ImageSet images, Size input)
    : images_(std::move(images)),
      input_(input),
      longest_side_(most_magnification * std::max({input.width, input.height, 1})),
      kept_(std::min(images_.size(), most_kept_bytes / 3 / longest_side_ / longest_side_)),
      mutexes_(kept_.size()) {}

Image AugmentedPictures::decode(std::size_t index) const {
  Image image = load_image(images_[index]);
  if (std::max(image.width, image.height) <= longest_side_) return image;
  return resize(image, with_longest_side(image, longest_side_));
}

Image AugmentedPictures::photo(std::size_t index) {
  if (index >= kept_.size()) return decode(index);
  const std::scoped_lock lock(mutexes_[index]);
  if (!kept_[index]) {
    Image image = decode(index);
    kept_[index] = cache_.keep(Tensor({image.height, image.width, 3}, image.rgb));
    return image;
  }
  const Tensor pixels = kept_[index]();
  const auto rgb = pixels.values<std::uint8_t>();
  return {static_cast<int>(pixels.shape()[1]), static_cast<int>(pixels.shape()[0]), {rgb.begin(), rgb.end()}};
}

Image AugmentedPictures::make(std::size_t first, std::uint64_t seed, double drawn_share, Colours colours) {
  Random random(seed);
  std::optional<Image> like = photo(first % images_.size());
  const Size size = with_longest_side(*like, std::max(input_.width, input_.height));
  const auto draw = [&] {
    if (random.unit() < drawn_share) return drawn_scene(input_, random.bits());
    return like ? *std::exchange(like, {}) : photo(random.below(images_.size()));
  };
  return augmented(size, draw, random, colours);
}

}  // namespace detquant
