#include "export/integer/boxes.hpp"
#include "graph/permute.hpp"

namespace detquant {
namespace {

/// A feature map of this level as [B, cells, channels]. Where channels come last, that moves nothing.
std::string cell_by_cell(const IntegerBuilder& qdq, const std::string& map, QParams qparams, const Shape& level) {
  const std::string moved = qdq.round(qdq.build.transpose(map, to_channels_last), qparams);
  return qdq.round(qdq.build.reshape(moved, {level[0], level[2] * level[3], -1}), qparams);
}

/// Adds each cell's place along one axis, plus `half_cells` / 2 cells, to a column of offsets.
std::string placed(const IntegerBuilder& qdq, const std::string& offsets, const Shape& level, std::size_t axis,
                   float cell, int half_cells) {
  std::vector<float> places;
  for (std::int64_t index = 0; index < level[2] * level[3]; ++index)
    places.push_back(static_cast<float>(2 * (axis == 0 ? index % level[3] : index / level[3]) + half_cells) * cell / 2);
  // A scale of half a cell represents the places exactly, if 8 bits reach the last.
  const QParams exact{.scale = cell / 2, .zero_point = 1};
  const std::string grid = qdq.constant(Tensor({1, std::ssize(places), 1}, places),
                                        places.back() < 254 * exact.scale ? exact : spread_over(places.front(), 1));
  return qdq.round(qdq.build.add("Add", {offsets, grid}), unit_qparams);
}

std::string softmax_of_sides(const IntegerBuilder& qdq, const End& logits, QParams qparams) {
  Builder& build = qdq.build;
  const Shape& level = logits.shape;
  const std::string moved = qdq.round(build.transpose(logits.tensor, to_channels_last), qparams);
  const std::string sides = qdq.round(build.reshape(moved, {level[0], level[2] * level[3], 4, -1}), qparams);
  const std::string probabilities = qdq.round(build.add("Softmax", {sides}, {{"axis", -1}}), unit_qparams);
  const std::string map = qdq.round(build.reshape(probabilities, {level[0], level[2], level[3], -1}), unit_qparams);
  return qdq.round(build.transpose(map, to_channels_first), unit_qparams);
}

}  // namespace

std::string integer_sigmoid(const IntegerBuilder& qdq, const End& logits) {
  return cell_by_cell(qdq, qdq.round(qdq.build.add("Sigmoid", {logits.tensor}), unit_qparams), unit_qparams,
                      logits.shape);
}

Names boxes_from_distances(const IntegerBuilder& qdq, const End& distances, QParams qparams, Grid::Pair cell,
                           bool corners) {
  const Shape& level = distances.shape;
  const std::int64_t bins = level[1] / 4;
  const std::string map = bins > 1 ? softmax_of_sides(qdq, distances, qparams) : distances.tensor;
  const float reach =
      bins > 1 ? static_cast<float>(bins - 1) : static_cast<float>(255 - qparams.zero_point) * qparams.scale;
  // One convolution takes the bins' mean and combines the two sides, with no rounding between.
  const auto column = [&](std::size_t axis, int before, int after, float step, QParams result) {
    std::vector<std::int8_t> weights(level[1]);
    for (std::int64_t bin = 0; bin < bins; ++bin) {
      weights[axis * bins + bin] = static_cast<std::int8_t>(before * (bins > 1 ? bin : 1));
      weights[(axis + 2) * bins + bin] = static_cast<std::int8_t>(after * (bins > 1 ? bin : 1));
    }
    const std::string sum = qdq.weighted_sum(map, bins > 1 ? unit_qparams : qparams, weights, step);
    return cell_by_cell(qdq, qdq.round(sum, result), result, level);
  };
  const auto coordinate = [&](std::size_t axis, int before, int after, float step) {
    const float most = std::min(1.F, reach * step);
    const std::string offsets = column(axis, before, after, step, spread_over(before * most, after * most));
    return placed(qdq, offsets, level, axis, cell[axis], 1);
  };
  if (corners) {
    return {coordinate(0, -1, 0, cell[0]), coordinate(1, -1, 0, cell[1]), coordinate(0, 0, 1, cell[0]),
            coordinate(1, 0, 1, cell[1])};
  }
  return {coordinate(0, -1, 1, cell[0] / 2), coordinate(1, -1, 1, cell[1] / 2), column(0, 1, 1, cell[0], unit_qparams),
          column(1, 1, 1, cell[1], unit_qparams)};
}

std::vector<Names> boxes_from_anchors(const IntegerBuilder& qdq, const End& logits, Grid::Pair cell,
                                      const std::vector<Grid::Pair>& anchors) {
  Builder& build = qdq.build;
  const std::string probabilities = integer_sigmoid(qdq, logits);
  const std::string squares = qdq.round(build.add("Mul", {probabilities, probabilities}), unit_qparams);
  const auto scaled = [&](const std::string& rows, std::int64_t column, float factor, QParams result) {
    const std::string part = qdq.round(build.slice(rows, 2, column, column + 1), unit_qparams);
    return qdq.round(build.add("Mul", {part, qdq.constant(Tensor::scalar(factor), spread_over(0, factor))}), result);
  };
  std::vector<Names> boxes;
  for (std::int64_t column = 0; const Grid::Pair& anchor : anchors) {
    Names& box = boxes.emplace_back();
    for (const std::size_t axis : {0, 1}) {
      const float span = 2 * cell[axis];
      box.push_back(placed(qdq, scaled(probabilities, column++, span, {span * unit_qparams.scale}), logits.shape, axis,
                           cell[axis], -1));
    }
    for (const float side : anchor) box.push_back(scaled(squares, column++, 4 * side, unit_qparams));
  }
  return boxes;
}

}  // namespace detquant
