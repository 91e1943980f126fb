#pragma once

#include "diagnose/layers/experiments.hpp"

namespace detquant {

struct Effect {
  std::size_t deviation = 0;
  double size = 0;
};

/// Those of the deviations whose effect alone is at least `least`, worst first, and at most `most` of them.
/// It halves whichever group does the most harm, so a few faults among hundreds of layers take few runs.
std::vector<Effect> rank_by_effect(const Experiments& experiments, const std::vector<std::size_t>& deviations,
                                   double least, std::size_t most, const Workers& workers);

}  // namespace detquant
