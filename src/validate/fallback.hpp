#pragma once

#include <optional>

#include "quantizer/quantizer.hpp"
#include "validate/loss_meter.hpp"
#include "validate/validator.hpp"

namespace detquant {

struct Budget {
  double points = 0;  ///< Infinite if the labels only choose among trained models.
  LossMeter meter;
};

struct Attempt {
  Candidate candidate;
  Validation validation;
  std::optional<double> loss;  ///< On the budget's images.
  bool over_budget = false;
  std::optional<TrainingSummary> training;
};

/// Gives up speed step by step until a model is undamaged and within the budget. If none is, it returns the best.
/// One of them may be trained: the first that is undamaged, or else the best.
Attempt first_acceptable(Quantizer& quantizer, const Validator& validator, const std::optional<Budget>& budget,
                         const std::optional<TrainingSetup>& training);

}  // namespace detquant
