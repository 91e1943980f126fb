#pragma once

#include "export/sparse/places.hpp"
#include "graph/edit.hpp"

namespace detquant {

/// Computes one level's feature maps around some of its cells alone, as a batch of small maps.
class CellPatches {
 public:
  /// `cells` is an int64 list of flat places. The nodes in `dense` run on whole maps anyway.
  CellPatches(const TracedGraph& traced, Builder& builder, Size level, std::string cells,
              const std::set<const Node*>& dense)
      : traced_(traced), build_(builder), level_(level), cells_(std::move(cells)), dense_(dense) {}

  /// [cells, channels, 2 * radius + 1, 2 * radius + 1]. What lies outside the map is undefined.
  std::string of(const std::string& map, std::int64_t radius);

 private:
  /// Each as [cells, side, side].
  struct Window {
    std::string places;  ///< Those outside the map are moved into it.
    std::string is_inside;
  };

  const Window& window(std::int64_t radius);
  std::string gathered(const std::string& map, std::int64_t radius);
  std::string zero_padded(const std::string& map, std::int64_t radius);
  std::optional<std::int64_t> reach_of(const Node& node) const;

  const TracedGraph& traced_;
  Builder& build_;
  Size level_;
  std::string cells_;
  const std::set<const Node*>& dense_;
  std::map<std::pair<std::string, std::int64_t>, std::string> made_;
  std::map<std::int64_t, Window> windows_;
};

/// A map as [cells, channels]. A runtime that holds it with its channels last moves nothing for that.
std::string cell_rows(Builder& builder, const std::string& map, const Shape& shape);

}  // namespace detquant
