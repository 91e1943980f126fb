#include "data/augment/scenes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace detquant {
namespace {

/// Coarse enough to survive a camera's shake, and people who walk through.
constexpr std::size_t thumbnail_side = 12;
/// Unrelated photos seldom pass 0.8.
constexpr float same_scene_correlation = 0.85F;
/// Out of 255 levels. Nine in ten ordinary photos span more.
constexpr int least_level_span = 160;

}  // namespace

Thumbnail::Thumbnail(const Image& image) : levels_(thumbnail_side * thumbnail_side) {
  std::vector<float> counts(levels_.size());
  for (std::size_t row = 0; row < static_cast<std::size_t>(image.height); ++row) {
    for (std::size_t column = 0; column < static_cast<std::size_t>(image.width); ++column) {
      const std::size_t cell =
          row * thumbnail_side / image.height * thumbnail_side + column * thumbnail_side / image.width;
      levels_[cell] += image.rgb[3 * (row * image.width + column) + 1];  // Green is most of the brightness.
      counts[cell] += 1;
    }
  }
  std::ranges::transform(levels_, counts, levels_.begin(),
                         [](float sum, float count) { return sum / std::max(count, 1.F); });
  const float mean = std::reduce(levels_.begin(), levels_.end()) / levels_.size();
  for (float& level : levels_) level -= mean;
  const float length = std::sqrt(std::transform_reduce(levels_.begin(), levels_.end(), levels_.begin(), 0.F));
  for (float& level : levels_) level = length > 0 ? level / length : 0;
}

bool Thumbnail::shows_same_scene(const Thumbnail& other) const {
  return levels_ == other.levels_ ||
         std::transform_reduce(levels_.begin(), levels_.end(), other.levels_.begin(), 0.F) > same_scene_correlation;
}

std::vector<std::size_t> scenes_of(const std::vector<Thumbnail>& thumbnails) {
  std::vector<std::size_t> scenes;
  for (const Thumbnail& thumbnail : thumbnails) {
    const auto is_same = [&](const Thumbnail& other) { return thumbnail.shows_same_scene(other); };
    const std::size_t first = std::ranges::find_if(thumbnails, is_same) - thumbnails.begin();
    scenes.push_back(first < scenes.size() ? scenes[first] : scenes.size());
  }
  return scenes;
}

std::pair<int, int> level_range(const Image& image) {
  std::array<std::size_t, 256> counts{};
  for (const std::uint8_t level : image.rgb) ++counts[level];
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  const std::size_t hundredth = image.rgb.size() / 100;
  return {std::ranges::upper_bound(counts, hundredth) - counts.begin(),
          std::ranges::lower_bound(counts, image.rgb.size() - hundredth) - counts.begin()};
}

bool is_well_exposed(const Image& image) {
  const auto [darkest, brightest] = level_range(image);
  return brightest - darkest >= least_level_span;
}

}  // namespace detquant
