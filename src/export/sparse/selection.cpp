#include "export/sparse/selection.hpp"

#include <algorithm>
#include <cmath>

#include "export/nms_nodes.hpp"
#include "graph/operators.hpp"
#include "graph/permute.hpp"
#include "graph/qdq.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// The threshold is lowered by this share, so that no rounding of a Sigmoid loses a cell.
constexpr float rank_margin = 0.01F;

/// By a level's rows and columns, and then by cell.
using CandidatesByCell = std::map<std::pair<std::int64_t, std::int64_t>, std::map<std::int64_t, Ints>>;

/// Follows one element of each candidate back to the feature map that it comes from.
void follow_candidates(const TracedGraph& traced, const std::string& tensor, const Ints& places, const Ints& candidates,
                       CandidatesByCell& found) {
  const Node* node = traced.links.producer(tensor);
  const Shape& shape = traced.shape(tensor);
  if (!node) throw StaysDense();
  if (traced.is_in_body(*node) || (is_qdq(*node) && traced.values.at(node->inputs[1]).size() > 1)) {
    if (shape.size() != 4) throw StaysDense();
    for (std::size_t at = 0; at < places.size(); ++at)
      found[{shape[2], shape[3]}][places[at] % (shape[2] * shape[3])].push_back(candidates[at]);
    return;
  }
  for (const Operand& operand : traced.operands(*node, tensor, places)) {
    if (!traced.varies(operand.tensor)) continue;
    Ints own_places;
    Ints own_candidates;
    for (std::size_t at = 0; at < places.size(); ++at) {
      const std::int64_t place = operand.places[at * (operand.places.size() / places.size())];
      if (place < 0) continue;
      own_places.push_back(place);
      own_candidates.push_back(candidates[at]);
    }
    follow_candidates(traced, operand.tensor, own_places, own_candidates, found);
    if (!node->is("Concat")) return;
  }
}

/// [1, channels, cells], or the map itself if most of its channels are wanted. A few are picked before they are
/// dequantized.
std::string ranking_channels(const TracedGraph& traced, Builder& builder, const RankingMap& map) {
  const Shape& shape = traced.shape(map.tensor);
  if (std::ssize(map.channels) == shape[1]) return map.tensor;
  const Node* maker = traced.links.producer(map.tensor);
  if (!maker->is("DequantizeLinear") || 2 * std::ssize(map.channels) > shape[1])
    return builder.gather(map.tensor, 1, map.channels);
  std::string quantized = maker->inputs[0];
  Ints stored = map.channels;
  if (const Node* picks = traced.links.producer(quantized); picks->is("Gather") && picks->axis(0, 4) == 1) {
    const Ints all = traced.values.at(picks->inputs[1]).integers();
    for (std::int64_t& channel : stored) channel = all[channel];
    quantized = picks->inputs[0];
  }
  const std::string columns = builder.gather(cell_rows(builder, quantized, traced.shape(quantized)), 1, stored);
  Names inputs = maker->inputs;
  inputs[0] = builder.reshape(builder.transpose(columns, {1, 0}), {1, std::ssize(stored), -1});
  for (std::string& input : std::span(inputs).subspan(1)) {
    if (traced.values.at(input).size() > 1) input = builder.gather(input, 0, map.channels);
  }
  return add_dequantize(builder, inputs);
}

}  // namespace

CellTable HeadLevel::table(std::int64_t width) const {
  CellTable wide{candidates.cells};
  for (const std::int64_t candidate : candidates.places) {
    for (std::int64_t column = 0; column < width; ++column) wide.places.push_back(candidate * width + column);
  }
  return wide;
}

std::vector<HeadLevel> find_levels(const TracedGraph& traced, const std::string& boxes) {
  const Ints candidates = arange(0, traced.shape(boxes)[1]);
  Ints lefts = candidates;
  for (std::int64_t& place : lefts) place *= 4;
  CandidatesByCell found;
  follow_candidates(traced, boxes, lefts, candidates, found);
  std::vector<HeadLevel> levels;
  std::size_t count = 0;
  for (const auto& [grid, cells] : found) {
    HeadLevel& level = levels.emplace_back(
        HeadLevel{{static_cast<int>(grid.second), static_cast<int>(grid.first)}, {grid.first * grid.second}});
    if (std::ssize(cells) != level.candidates.cells) throw StaysDense();
    for (const auto& [cell, own] : cells) {
      if (own.size() != cells.begin()->second.size()) throw StaysDense();
      level.candidates.places.insert(level.candidates.places.end(), own.begin(), own.end());
    }
    count += level.candidates.places.size();
  }
  if (count != candidates.size()) throw StaysDense();
  return levels;
}

RankingMap find_ranking_map(const TracedGraph& traced, const std::string& ranks, const HeadLevel& level) {
  RankingMap map{ranks};
  CellTable table = level.table(traced.shape(ranks).back());
  for (const Node* node = traced.links.producer(ranks); node && !traced.is_in_body(*node);
       node = traced.links.producer(map.tensor)) {
    const bool is_sigmoid = node->is("Sigmoid") && !map.has_logits;
    if (!is_sigmoid && !rearranges(*node) && !node->is_any({"Concat", "Cast", "Identity"})) break;
    std::vector<Operand> operands = traced.operands(*node, map.tensor, table.places);
    if (operands.size() != 1) break;
    map = {operands[0].tensor, {}, map.has_logits || is_sigmoid};
    table.places = std::move(operands[0].places);
  }
  const std::optional<Ints> channels = traced.is_map_of(map.tensor, level.size) ? table.channels() : std::nullopt;
  if (!channels || traced.values.at(map.tensor).dtype() != DType::float32) throw StaysDense();
  map.channels = *channels;
  return map;
}

std::string add_best_cells(const TracedGraph& traced, Builder& builder, const RankingMap& map, float least,
                           std::int64_t most) {
  least *= 1 - rank_margin;
  const std::string best = builder.reshape(builder.reduce_max(ranking_channels(traced, builder, map), 1, false), {-1});
  const float threshold = map.has_logits ? std::log(least / (1 - least)) : least;
  const Shape& shape = traced.shape(map.tensor);
  const std::string count = count_passing(builder, best, threshold, 1, std::min(most, shape[2] * shape[3]));
  std::string cells = builder.fresh("best_cells");
  builder.add({"TopK", {best, count}, {builder.fresh("best_ranks"), cells}});
  return cells;
}

}  // namespace detquant
