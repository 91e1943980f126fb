#pragma once

#include <optional>

#include "quantize/check.hpp"
#include "quantize/loss_meter.hpp"
#include "quantize/quantizer.hpp"

namespace detquant {

struct Budget {
  double points = 0;
  LossMeter meter;
};

struct Attempt {
  Candidate candidate;
  Checked checked;
  std::optional<double> loss;  ///< On the budget's images.
  bool over_budget = false;
};

/// Gives up speed step by step until a model is undamaged and within the budget. If none is, it returns the best.
Attempt first_acceptable(Quantizer& quantizer, const Check& check, const std::optional<Budget>& budget);

}  // namespace detquant
