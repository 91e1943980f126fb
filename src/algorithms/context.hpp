#pragma once

#include <map>

#include "calibrate/sensitivity.hpp"
#include "core/fail.hpp"
#include "passes/normalise/normalise.hpp"
#include "quant/qmodel.hpp"

namespace detquant {

/// For each name that --without takes: whether that method is used.
using Methods = std::map<std::string, bool>;

/// How much speed may be given for accuracy.
struct Allowance {
  double price = 0;             ///< The predicted error that must be saved to justify doubling the model's time.
  double least_share = 0;       ///< Of the multiply-adds, that must stay integer.
  double more_int16 = 0;        ///< Of them, that may have 16 bits beyond the target's usual share.
  bool has_hard_swish = false;  ///< Accuracy may also be given for speed, with a hard-swish in place of a SiLU.
};

/// What an algorithm may look at beside the model.
struct Context {
  const Methods& methods;
  const Samples& samples;
  const Statistics& statistics;
  const Sensitivities& sensitivities;
  const LearnedScales* learned;  ///< Null for a float source.
  Allowance allowance;
  const Workers& workers;
  Warnings& warnings;
};

}  // namespace detquant
