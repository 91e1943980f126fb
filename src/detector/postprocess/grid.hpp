#pragma once

#include <array>
#include <vector>

#include "core/tensor.hpp"
#include "detquant/preprocess.hpp"

namespace detquant {

/// For each level, finest first: width, height, width, ... in pixels.
using Anchors = std::vector<std::vector<float>>;

/// Rounded to a hundredth of a pixel, so that they are easy to read and to edit.
Anchors scaled_anchors(Anchors anchors, float across, float down);

/// The candidates of a dense head, in the order of its rows: level by level, and within one from the top left.
struct Grid {
  using Pair = std::array<float, 2>;  ///< Across and down, in pixels.

  struct Level {
    Size cells;
    Pair stride{};
    std::vector<Pair> anchors{Pair{}};  ///< One for each candidate of a cell.
  };

  std::vector<Level> levels;
  bool anchors_first = false;  ///< A level has all its cells for one anchor, then for the next.

  /// A feature map's size is rounded up, so each stride is taken as the nearest power of two.
  static Grid of(const std::vector<Size>& levels, Size input);

  /// The places of the levels in `levels`, finest first.
  std::vector<std::size_t> by_stride() const;
  std::vector<float> strides() const;
  /// Whether each level has as many anchors as these.
  bool takes(const Anchors& anchors) const;

  /// [rows, 6]: the column and the row, the stride, and the anchor.
  Tensor table() const;
};

}  // namespace detquant
