#pragma once

#include "deploy/coder.hpp"
#include "deploy/ends.hpp"

// One level's candidates in integer operators. All results are [B, cells, columns], rounded to `unit_coding`.
namespace detquant {

/// The coding that TFLite fixes for a sigmoid's and a softmax's results. Coordinates in 0..1 share it.
constexpr Coding unit_coding{.scale = 1.F / 256};

/// The sigmoid of a feature map.
std::string integer_odds(const Coder& coder, const End& logits);

/// A box's four columns, from the distances to its sides in cells, or from the logits of their bins.
/// `cell` is a cell's width and height as shares of the input's.
Names boxes_from_distances(const Coder& coder, const End& distances, Coding coding, Grid::Pair cell, bool corners);

/// For each anchor, which is in the same shares, the four columns of YOLOv5's centre and size.
std::vector<Names> boxes_from_anchors(const Coder& coder, const End& logits, Grid::Pair cell,
                                      const std::vector<Grid::Pair>& anchors);

}  // namespace detquant
