#pragma once

#include "export/integer/ends.hpp"
#include "export/integer/integer_builder.hpp"

// One level's candidates in integer operators. All results are [B, cells, columns], rounded to `unit_qparams`.
namespace detquant {

/// The scale and zero point that TFLite fixes for a sigmoid's and a softmax's results. Coordinates in 0..1 share it.
constexpr QParams unit_qparams{.scale = 1.F / 256};

/// The sigmoid of a feature map.
std::string integer_sigmoid(const IntegerBuilder& qdq, const End& logits);

/// A box's four columns, from the distances to its sides in cells, or from the logits of their bins.
/// `cell` is a cell's width and height as shares of the input's.
Names boxes_from_distances(const IntegerBuilder& qdq, const End& distances, QParams qparams, Grid::Pair cell,
                           bool corners);

/// For each anchor, which is in the same shares, the four columns of YOLOv5's centre and size.
std::vector<Names> boxes_from_anchors(const IntegerBuilder& qdq, const End& logits, Grid::Pair cell,
                                      const std::vector<Grid::Pair>& anchors);

}  // namespace detquant
