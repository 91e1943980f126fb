#pragma once

#include <vector>

#include "runtime/session.hpp"

namespace detquant {

/// What numbers become in the decode.
enum class Role { neither, boxes, scores, both };

/// Finds roles by experiment: it changes some of a decode's numbers, and sees whether the boxes or the scores follow.
class RoleFinder {
 public:
  /// The decode's inputs have fixed shapes, and its first outputs are the boxes and the scores.
  explicit RoleFinder(const Graph& decode);

  Role of(const std::string& input) const;
  /// For each index along the second axis. Channels that play no part may take the role of their neighbours.
  std::vector<Role> of_channels(const std::string& input) const;

 private:
  Role try_channels(const std::string& input, std::int64_t begin, std::int64_t end) const;
  void add_roles(const std::string& input, std::int64_t begin, std::int64_t end, std::vector<Role>& roles) const;

  Session session_;
  Names outputs_;
  Tensors zeros_;
  Tensors undisturbed_;
};

}  // namespace detquant
