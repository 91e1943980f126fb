#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "detquant/preprocess.hpp"

namespace detquant {

/// Some of an image's pixels, counted down each column in turn, as COCO does.
struct Mask {
  struct Run {
    std::int64_t begin = 0;
    std::int64_t end = 0;
  };

  Size size;
  std::vector<Run> runs;  ///< In order, and none touches the next.

  /// Adds pixels that start no earlier than the last run does.
  void add(std::int64_t begin, std::int64_t end);
  double area() const;
};

double intersection(const Mask& first, const Mask& second);

/// Corners as x, y, x, y, ...
using Polygon = std::vector<double>;

/// The pixels whose middles lie in any of them.
Mask mask_of(std::span<const Polygon> polygons, Size size);
/// From the lengths of the runs outside and inside it, by turns. Fails unless they fit the size.
Mask mask_of(std::span<const std::int64_t> lengths, Size size);
Mask resized(const Mask& mask, Size size);

/// Those lengths as the text of COCO's compressed RLE, and back.
std::string to_rle_text(const Mask& mask);
std::vector<std::int64_t> read_rle_text(std::string_view text);

}  // namespace detquant
