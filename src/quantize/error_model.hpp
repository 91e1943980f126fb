#pragma once

#include <memory>
#include <vector>

#include "core/workers.hpp"
#include "quantize/activation.hpp"
#include "quantize/kernels/range_error.hpp"
#include "quantize/observe.hpp"

namespace detquant {

constexpr int top_code = 255;
/// The zero point of symmetric codes, which as int8 is 0.
constexpr int middle_code = 128;
/// A score with a lower logit is under any threshold in use.
constexpr float lowest_logit = -10;

/// Predicts the damage to the detections from holding one channel in 8 bits.
struct ChannelModel {
  WeightedValues points;
  Activation activation;
  float low = 0;
  float high = 0;
  float variance = 0;
  float sensitivity = 0;           ///< The damage from noise with a variance of 1.
  bool low_values_matter = false;  ///< Gradients reach its values under `lowest_logit`, so they are no scores.

  /// For the values (code - zero) * step.
  float damage(float step, int zero) const;
  /// The smallest step that clips nothing that this zero point can reach.
  float covering_step(int zero) const;
};

/// For each wire and channel. Wires that only move channels share their models.
using ErrorModel = std::vector<std::vector<std::shared_ptr<const ChannelModel>>>;

ErrorModel build_error_model(const Body& body, const Observation& observation, const Methods& methods,
                             const Workers& workers);

}  // namespace detquant
