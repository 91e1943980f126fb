#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace detquant {

/// Numbers that are learned, with the running means that Adam (Kingma and Ba, 2015) keeps for each.
struct AdamState {
  std::span<float> values;
  std::span<float> means;    ///< Of the gradients.
  std::span<float> squares;  ///< Of their squares.
};

/// Moves each value against its gradient, by about `rate` at most. `step` counts from 1. A value whose gradients are
/// well under `floor` hardly moves.
void adam_step(AdamState state, std::span<const float> gradients, std::size_t step, float rate, float floor);

/// The places of the values that do not round to 0.
std::vector<std::size_t> nonzero_when_rounded(std::span<const float> values);

}  // namespace detquant
