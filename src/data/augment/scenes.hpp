#pragma once

#include <vector>

#include "detquant/sources.hpp"

// Groups images by scene: the frames of a fixed camera are many images, but only one independent sample.
namespace detquant {

/// A small grey copy, by which scenes are told apart.
class Thumbnail {
 public:
  explicit Thumbnail(const Image& image);

  /// Compares by correlation, which ignores brightness and contrast.
  bool shows_same_scene(const Thumbnail& other) const;

 private:
  std::vector<float> levels_;  ///< With a mean of 0 and a length of 1, or all 0 for a plain image.
};

/// For each image, the first that shows its scene.
std::vector<std::size_t> scenes_of(const std::vector<Thumbnail>& thumbnails);

/// The 1st and the 99th percentile of the pixel values.
std::pair<int, int> level_range(const Image& image);

/// It uses most of the levels from black to white, which a photo at dusk or in fog does not.
bool is_well_exposed(const Image& image);

}  // namespace detquant
