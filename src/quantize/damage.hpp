#pragma once

#include <vector>

#include "quantize/filters.hpp"

namespace detquant {

/// The predicted harm to the detections from each rounding, as a variance of their logits. The parts add up.
struct Damage {
  std::vector<double> wires;    ///< For each wire: from holding it in 8 bits.
  std::vector<double> weights;  ///< For each step: from rounding its weights.

  /// Of the roundings that take place under a wiring.
  double total(const Wiring& wiring) const;
  /// A convolution's part: its weights, its output, and the output of its activation.
  double of_layer(const Body& body, const Wiring& wiring, StepId conv) const;
};

Damage predict_damage(const Body& body, const Wiring& wiring, const Encodings& encodings, const ErrorModel& model,
                      const Methods& methods, const std::vector<CodeLimits>& limits);

}  // namespace detquant
