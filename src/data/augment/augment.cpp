#include "data/augment/augment.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "data/augment/scenes.hpp"
#include "data/images/prepare.hpp"

namespace detquant {
namespace {

/// As a share of a photo's side. A tile is smaller than the picture, so some objects grow and others shrink.
constexpr double smallest_crop = 0.35;
/// Beyond this, stretching a flat photo's contrast shows only its noise.
constexpr double most_contrast_gain = 8;
/// These two reach about as far as cameras and their settings differ.
constexpr double widest_gamma = 1.6;
constexpr double most_saturation = 2;
/// More tiles would make objects smaller than detectors find.
constexpr std::size_t most_tiles_a_side = 3;

double between(double low, double high, Random& random) { return low + (high - low) * random.unit(); }

bool by_chance(Random& random) { return (random.bits() & 1U) != 0; }

Image random_crop(const Image& photo, Random& random) {
  const double share = between(smallest_crop, 1, random);
  Image crop = grey_image(
      {std::max(1, static_cast<int>(share * photo.width)), std::max(1, static_cast<int>(share * photo.height))});
  const auto left = static_cast<int>(random.below(photo.width - crop.width + 1));
  const auto top = static_cast<int>(random.below(photo.height - crop.height + 1));
  paste(photo, crop, -left, -top);
  return by_chance(random) ? mirrored(crop) : crop;
}

/// Spreads the levels from black to white, under a random gamma.
void stretch_levels(Image& image, Random& random) {
  const auto [darkest, brightest] = level_range(image);
  const double span = std::max<double>(brightest - darkest, UINT8_MAX / most_contrast_gain);
  const double gamma = std::pow(widest_gamma, between(-1, 1, random));
  std::array<std::uint8_t, 256> table{};
  for (int level = 0; level <= UINT8_MAX; ++level)
    table[level] = std::lround(UINT8_MAX * std::pow(std::clamp((level - darkest) / span, 0.0, 1.0), gamma));
  for (std::uint8_t& level : image.rgb) level = table[level];
}

/// Gives it another saturation, and half of the time its channels in another order.
void change_colours(Image& image, Random& random) {
  std::array<std::size_t, 3> order{0, 1, 2};
  for (std::size_t turns = by_chance(random) ? 1 + random.below(5) : 0; turns > 0; --turns)
    std::ranges::next_permutation(order);
  const auto saturation = static_cast<float>(std::pow(most_saturation, between(-0.5, 1, random)));
  for (auto pixel = image.rgb.begin(); pixel != image.rgb.end(); pixel += 3) {
    const std::array<int, 3> levels{pixel[0], pixel[1], pixel[2]};
    const float grey = static_cast<float>(levels[0] + levels[1] + levels[2]) / 3;
    for (std::size_t channel = 0; channel < 3; ++channel)
      pixel[channel] =
          static_cast<std::uint8_t>(std::clamp(grey + saturation * (levels[order[channel]] - grey), 0.F, 255.F));
  }
}

Image varied_tile(const Image& photo, Size size, Colours colours, Random& random) {
  Image tile = resize(random_crop(photo, random), size);
  if (colours == Colours::kept) return tile;
  stretch_levels(tile, random);
  change_colours(tile, random);
  return tile;
}

}  // namespace

Image augmented(Size size, const std::function<Image()>& draw, Random& random, Colours colours) {
  const int tiles_a_side = std::min({1 + static_cast<int>(random.below(most_tiles_a_side)), size.width, size.height});
  const Size tile{(size.width + tiles_a_side - 1) / tiles_a_side, (size.height + tiles_a_side - 1) / tiles_a_side};
  Image picture = grey_image(size);
  for (int place = 0; place < tiles_a_side * tiles_a_side; ++place)
    paste(varied_tile(draw(), tile, colours, random), picture, place % tiles_a_side * tile.width,
          place / tiles_a_side * tile.height);
  return picture;
}

}  // namespace detquant
