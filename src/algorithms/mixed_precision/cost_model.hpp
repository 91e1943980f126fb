#pragma once

#include <vector>

#include "quant/qmodel.hpp"

namespace detquant {

/// Estimates a model's time on a target from its sizes alone.
class CostModel {
 public:
  CostModel(const FusedGraph& source, const Costs& costs);

  double nanoseconds(const Placement& placement) const;
  /// Of all the graph's multiply-adds.
  double integer_share(const Placement& placement) const;
  double int16_share(const Placement& placement) const;

 private:
  struct OpCost {
    double as_integers = 0;
    double as_floats = 0;
    double gate = 0;
    double sigmoid = 0;
    double share = 0;
  };

  double int16_factor_;
  std::vector<OpCost> ops_;
  std::vector<double> conversions_;  ///< For each tensor.
};

}  // namespace detquant
