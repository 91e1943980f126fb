#pragma once

#include "diagnose/layers/experiments.hpp"

namespace detquant {

struct Localised {
  std::vector<Finding> findings;  ///< Worst first.
  std::optional<double> recovered;
};

/// Picks the deviations that are faults, explains them, and confirms each by experiment.
/// If the detections are `damaged`, it goes on to name rounding until what is left would do no harm.
Localised localise(const Study& study, const Experiments& experiments, bool damaged, const Workers& workers);

}  // namespace detquant
