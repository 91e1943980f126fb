#pragma once

#include <vector>

#include "quantize/wiring.hpp"
#include "targets/target.hpp"

namespace detquant {

/// Estimates a body's cost on a target from its sizes alone.
class RunTime {
 public:
  RunTime(const Body& body, const TargetRules& target);

  double nanoseconds(const Wiring& wiring) const;
  /// Of all the graph's multiply-adds.
  double integer_share(const Wiring& wiring) const;

 private:
  struct StepCost {
    double as_integers = 0;
    double as_floats = 0;
    double gate = 0;
    double share = 0;
  };
  std::vector<StepCost> steps_;
  std::vector<double> conversions_;  ///< For each wire.
};

}  // namespace detquant
