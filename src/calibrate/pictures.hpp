#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "data/augment/augment.hpp"
#include "data/sources/image_set.hpp"
#include "detquant/preprocess.hpp"
#include "execute/activation_cache.hpp"

namespace detquant {

/// Makes augmented pictures from photos, for a model with this input. Each takes several photos, so the decoded ones
/// are kept. Several threads may use it at once.
class AugmentedPictures {
 public:
  AugmentedPictures(ImageSet images, Size input);

  /// It starts from the photo `first` and has its proportions, at the size of the input. `drawn_share` of its tiles
  /// show drawn scenes.
  Image make(std::size_t first, std::uint64_t seed, double drawn_share, Colours colours = Colours::varied);

 private:
  Image photo(std::size_t index);
  Image decode(std::size_t index) const;

  ImageSet images_;
  Size input_;
  int longest_side_;
  ActivationCache cache_{0};
  std::vector<CachedTensor> kept_;
  std::vector<std::mutex> mutexes_;
};

}  // namespace detquant
