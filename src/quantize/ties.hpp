#pragma once

#include <cstddef>
#include <vector>

#include "quantize/body.hpp"
#include "quantize/wiring.hpp"

namespace detquant {

/// What the integer operators force wires to share.
///
/// A channel's value is (code - zero) * base * factor. An operator takes one scale and one zero point for a tensor:
/// those are the zero and the base. The factors cost nothing as long as they pass unchanged through each operator,
/// since the convolutions at both ends take them into their weights. A lane is the channels that must share a factor.
struct Ties {
  struct Channel {
    std::size_t lane = 0;
    WireId base = 0;  ///< The first of the wires that share its base.
  };
  std::vector<std::vector<Channel>> channels;  ///< For each wire that holds codes.
  std::vector<WireId> zeros;                   ///< For each wire: the first of those that share its zero point.
  std::vector<bool> pinned;  ///< For each lane: an operator on it needs true values, so its factor is 1.
};

Ties find_ties(const Body& body, const Wiring& wiring, const TargetRules& target);

}  // namespace detquant
