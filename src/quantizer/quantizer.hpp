#pragma once

#include <optional>
#include <set>

#include "algorithms/finetune/finetune.hpp"
#include "detector/detector.hpp"
#include "quantizer/candidate.hpp"

namespace detquant {

/// The source is quantized already. It then keeps its scales and weights, and gains those that the target needs.
bool has_learned_scales(const DetectorModel& detector);

/// Observes a detector on samples once, and then makes quantized models of it for any allowance.
class Quantizer {
 public:
  Quantizer(const DetectorModel& detector, Samples samples, Recipe recipe, const QuantizeOptions& options,
            const Workers& workers);

  /// Absent if the allowance buys nothing more than the last one did.
  std::optional<Candidate> make(Allowance allowance);

  Finetuned train(const Candidate& candidate, const TrainingSetup& setup) const;
  /// For a model that was trained from that candidate.
  Candidate make_like(const Candidate& candidate, const QModel& model) const;

  const std::set<int>& classes_seen() const { return statistics_.classes; }

 private:
  Context context_for(Allowance allowance, Warnings& warnings) const;
  Candidate finish(const QModel& model, const Context& context) const;

  const DetectorModel& detector_;
  Samples samples_;
  Recipe recipe_;
  Methods methods_;
  bool wants_hard_swish_;
  const Workers& workers_;
  ActivationCache cache_;
  Names float_passes_;  ///< Those that fired.
  QModel unquantized_;
  Statistics statistics_;
  Sensitivities sensitivities_;
  Precisions last_precisions_;
};

}  // namespace detquant
