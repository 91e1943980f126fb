#pragma once

#include "export/sparse/cell_decode.hpp"

namespace detquant {

/// One grid of a head, and the candidates of each of its cells.
struct HeadLevel {
  Size size;
  CellTable candidates;

  /// Of a tensor [1, candidates, width].
  CellTable table(std::int64_t width) const;
};

/// From the decoded boxes of every candidate.
std::vector<HeadLevel> find_levels(const TracedGraph& traced, const std::string& boxes);

/// The channels of a feature map that a level's candidates are ranked by.
struct RankingMap {
  std::string tensor;
  Ints channels;
  bool has_logits = false;  ///< A Sigmoid makes the ranks of them.
};

RankingMap find_ranking_map(const TracedGraph& traced, const std::string& ranks, const HeadLevel& level);

/// Adds the list of the cells with a rank above `least`: at most `most` of them, the best, and at least one.
std::string add_best_cells(const TracedGraph& traced, Builder& builder, const RankingMap& map, float least,
                           std::int64_t most);

}  // namespace detquant
