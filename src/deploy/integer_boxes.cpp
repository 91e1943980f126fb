#include "deploy/integer_boxes.hpp"
#include "graph/permute.hpp"

namespace detquant {
namespace {

/// A feature map of this level as [B, cells, channels]. Where channels come last, that moves nothing.
std::string cell_by_cell(const Coder& coder, const std::string& map, Coding coding, const Shape& level) {
  const std::string moved = coder.round(coder.build.transpose(map, to_channels_last), coding);
  return coder.round(coder.build.reshape(moved, {level[0], level[2] * level[3], -1}), coding);
}

/// Adds each cell's place along one axis, plus half a cell times `halves`, to a column of offsets.
std::string placed(const Coder& coder, const std::string& offsets, const Shape& level, std::size_t axis, float cell,
                   int halves) {
  std::vector<float> places;
  for (std::int64_t index = 0; index < level[2] * level[3]; ++index)
    places.push_back(static_cast<float>(2 * (axis == 0 ? index % level[3] : index / level[3]) + halves) * cell / 2);
  // Codes of half a cell hold the places exactly, if there are enough of them.
  const Coding exact{.scale = cell / 2, .zero = 1};
  const std::string grid = coder.constant(Tensor({1, std::ssize(places), 1}, places),
                                          places.back() < 254 * exact.scale ? exact : covering(places.front(), 1));
  return coder.round(coder.build.add("Add", {offsets, grid}), unit_coding);
}

std::string softmax_of_sides(const Coder& coder, const End& logits, Coding coding) {
  Builder& build = coder.build;
  const Shape& level = logits.shape;
  const std::string moved = coder.round(build.transpose(logits.tensor, to_channels_last), coding);
  const std::string sides = coder.round(build.reshape(moved, {level[0], level[2] * level[3], 4, -1}), coding);
  const std::string odds = coder.round(build.add("Softmax", {sides}, {{"axis", -1}}), unit_coding);
  const std::string map = coder.round(build.reshape(odds, {level[0], level[2], level[3], -1}), unit_coding);
  return coder.round(build.transpose(map, {0, 3, 1, 2}), unit_coding);
}

}  // namespace

std::string integer_odds(const Coder& coder, const End& logits) {
  return cell_by_cell(coder, coder.round(coder.build.add("Sigmoid", {logits.tensor}), unit_coding), unit_coding,
                      logits.shape);
}

Names boxes_from_distances(const Coder& coder, const End& distances, Coding coding, Grid::Pair cell, bool corners) {
  const Shape& level = distances.shape;
  const std::int64_t bins = level[1] / 4;
  const std::string map = bins > 1 ? softmax_of_sides(coder, distances, coding) : distances.tensor;
  const float reach = bins > 1 ? static_cast<float>(bins - 1) : static_cast<float>(255 - coding.zero) * coding.scale;
  // One convolution takes the bins' mean and combines the two sides, with no rounding between.
  const auto column = [&](std::size_t axis, int before, int after, float step, Coding result) {
    std::vector<std::int8_t> weights(level[1]);
    for (std::int64_t bin = 0; bin < bins; ++bin) {
      weights[axis * bins + bin] = static_cast<std::int8_t>(before * (bins > 1 ? bin : 1));
      weights[(axis + 2) * bins + bin] = static_cast<std::int8_t>(after * (bins > 1 ? bin : 1));
    }
    const std::string sum = coder.weighted_sum(map, bins > 1 ? unit_coding : coding, weights, step);
    return cell_by_cell(coder, coder.round(sum, result), result, level);
  };
  const auto coordinate = [&](std::size_t axis, int before, int after, float step) {
    const float most = std::min(1.F, reach * step);
    const std::string offsets = column(axis, before, after, step, covering(before * most, after * most));
    return placed(coder, offsets, level, axis, cell[axis], 1);
  };
  if (corners) {
    return {coordinate(0, -1, 0, cell[0]), coordinate(1, -1, 0, cell[1]), coordinate(0, 0, 1, cell[0]),
            coordinate(1, 0, 1, cell[1])};
  }
  return {coordinate(0, -1, 1, cell[0] / 2), coordinate(1, -1, 1, cell[1] / 2), column(0, 1, 1, cell[0], unit_coding),
          column(1, 1, 1, cell[1], unit_coding)};
}

std::vector<Names> boxes_from_anchors(const Coder& coder, const End& logits, Grid::Pair cell,
                                      const std::vector<Grid::Pair>& anchors) {
  Builder& build = coder.build;
  const std::string odds = integer_odds(coder, logits);
  const std::string squares = coder.round(build.add("Mul", {odds, odds}), unit_coding);
  const auto scaled = [&](const std::string& rows, std::int64_t column, float factor, Coding result) {
    const std::string part = coder.round(build.slice(rows, 2, column, column + 1), unit_coding);
    return coder.round(build.add("Mul", {part, coder.constant(Tensor::scalar(factor), covering(0, factor))}), result);
  };
  std::vector<Names> boxes;
  for (std::int64_t column = 0; const Grid::Pair& anchor : anchors) {
    Names& box = boxes.emplace_back();
    for (const std::size_t axis : {0, 1}) {
      const float span = 2 * cell[axis];
      box.push_back(
          placed(coder, scaled(odds, column++, span, {span * unit_coding.scale}), logits.shape, axis, cell[axis], -1));
    }
    for (const float side : anchor) box.push_back(scaled(squares, column++, 4 * side, unit_coding));
  }
  return boxes;
}

}  // namespace detquant
