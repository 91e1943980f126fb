#pragma once

#include "quantize/constraints.hpp"
#include "quantize/damage.hpp"

namespace detquant {

/// What stays the same while designs are compared.
struct Problem {
  const Body& body;
  const ErrorModel& model;
  const Constraints& constraints;
  const TargetRules& target;
  const Methods& methods;
  const Workers& workers;
};

/// All that follows from one choice of precisions.
struct Design {
  Precisions precisions;
  Wiring wiring;
  Ties ties;
  Ranges ranges;
  Encodings encodings;
  std::vector<CodeLimits> limits;  ///< For each step that is an integer convolution.
  Damage damage;
};

std::vector<CodeLimits> code_limits(const Body& body, const Wiring& wiring, const TargetRules& target);

Design work_out(const Problem& problem, const Precisions& precisions);

/// The integer convolutions by their share of the predicted damage, worst first.
std::vector<LayerCost> rank_layers(const Body& body, const Design& design);

/// The design as a person reads it. `plain` is the one with no precision spent, which the reasons refer to.
Plan plan_of(const Problem& problem, const Design& design, const Design& plain);

}  // namespace detquant
