#pragma once

#include <cstddef>
#include <vector>

#include "data/image_set.hpp"
#include "detquant/preprocess.hpp"

namespace detquant {

struct ReadableImage {
  std::size_t index = 0;
  Size size;
};

/// The first `count` images that decode; it opens none after them. Warns of those it skips, and fails if none is left.
std::vector<ReadableImage> first_readable(const ImageSet& images, std::size_t count, const Workers& workers,
                                          Warnings& warnings);

}  // namespace detquant
