#pragma once

#include "quantize/design.hpp"
#include "quantize/run_time.hpp"

namespace detquant {

/// How much speed may be given for accuracy.
struct Allowance {
  double price = 0;        ///< The damage that must be saved to justify doubling the model's time.
  double least_share = 0;  ///< Of the multiply-adds, that must stay integer.
};

/// Spends precision where it saves the most predicted damage for the least time.
class PrecisionSearch {
 public:
  explicit PrecisionSearch(const Problem& problem);

  Design best(Allowance allowance) const;
  /// With every convolution in int8 that the constraints leave free.
  const Design& plain() const { return plain_; }

 private:
  /// Sets some convolutions to one precision.
  struct Move {
    LayerPrecision precision = LayerPrecision::int8;
    std::vector<StepId> convolutions;
  };
  struct Outcome {
    Precisions precisions;
    double damage = 0;
    double expense = 0;
    double share = 0;
  };

  void add_gate_moves();
  void add_float_moves(const std::vector<StepId>& free);
  Outcome outcome_of(Precisions precisions) const;
  double predicted_damage(const Wiring& wiring) const;

  const Problem& problem_;
  RunTime run_time_;
  Design plain_;
  Design gated_;  ///< With every gate that the constraints leave free.
  double plain_time_ = 0;
  std::vector<Move> moves_;
};

}  // namespace detquant
