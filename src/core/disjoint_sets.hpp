#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace detquant {

/// Union-find. A set is known by its lowest member.
class DisjointSets {
 public:
  std::size_t add() {
    parents_.push_back(parents_.size());
    return parents_.back();
  }
  std::size_t size() const { return parents_.size(); }

  std::size_t find(std::size_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }
  void join(std::size_t first, std::size_t second) {
    const std::size_t one = find(first);
    const std::size_t other = find(second);
    parents_[std::max(one, other)] = std::min(one, other);
  }

 private:
  std::vector<std::size_t> parents_;
};

}  // namespace detquant
