#pragma once

#include <cstddef>
#include <vector>

#include "data/sources/image_set.hpp"
#include "detquant/preprocess.hpp"

namespace detquant {

struct ReadableImage {
  std::size_t index = 0;
  Size size;
};

/// Warns of the images that did not decode, or fails if none did.
void report_skipped(const std::vector<std::string>& problems, std::size_t readable, Warnings& warnings);

/// The first `count` images that decode; it opens none after them. Warns of those it skips, and fails if none is left.
std::vector<ReadableImage> first_readable(const ImageSet& images, std::size_t count, const Workers& workers,
                                          Warnings& warnings);

}  // namespace detquant
