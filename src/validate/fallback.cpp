#include "validate/fallback.hpp"

namespace detquant {
namespace {

/// The fallback steps. The first is the usual one: its price was set by the mAP and the speed of the benchmark models.
/// The last still leaves a model that is mostly integer.
constexpr Allowance allowances[] = {{0.5, 0.82, 0}, {0.1, 0.77, 0.25}, {0.025, 0.65, 0.5}, {0.005, 0.5, 1}};

bool is_acceptable(const Attempt& attempt) { return attempt.validation.fault.empty() && !attempt.over_budget; }

bool is_better(const Attempt& one, const Attempt& other) {
  const auto rank = [](const Attempt& attempt) {
    return std::tuple(!attempt.validation.fault.empty(), attempt.loss,
                      -attempt.validation.agreement - attempt.validation.varied_agreement.value_or(0));
  };
  return rank(one) < rank(other);
}

Attempt judged(Candidate candidate, const Validator& validator, const std::optional<Budget>& budget) {
  Attempt attempt{std::move(candidate)};
  attempt.validation = validator.run(attempt.candidate.graph);
  if (budget) {
    attempt.loss = budget->meter.loss(attempt.candidate.graph).value;
    attempt.over_budget = attempt.loss > budget->points;
  }
  return attempt;
}

bool is_no_worse(const Validation& after, const Validation& before) {
  const auto total = [](const Validation& one) {
    return one.agreement + one.keypoint_agreement.value_or(0) + one.mask_agreement.value_or(0);
  };
  return total(after) >= total(before) && (after.fault.empty() || !before.fault.empty());
}

/// Of the trained models that are no worse, the one with the least held-out loss, or with labels the best mAP.
Attempt trained(const Attempt& start, const Quantizer& quantizer, const TrainingSetup& setup,
                const Validator& validator, const std::optional<Budget>& budget) {
  Finetuned finetuned = quantizer.train(start.candidate, setup);
  TrainingSummary& summary = finetuned.summary;
  summary.agreement_before = start.validation.agreement;
  Attempt best = start;
  for (const auto& [point, model] : finetuned.models) {
    Attempt attempt = judged(quantizer.make_like(start.candidate, model), validator, budget);
    if (!is_no_worse(attempt.validation, start.validation) || attempt.loss > best.loss) continue;
    best = std::move(attempt);
    summary.kept = point;
    if (!budget) break;
  }
  best.training = std::move(summary);
  return best;
}

}  // namespace

Attempt first_acceptable(Quantizer& quantizer, const Validator& validator, const std::optional<Budget>& budget,
                         const std::optional<TrainingSetup>& training) {
  std::vector<Attempt> attempts;
  bool may_train = training.has_value();
  const auto train_if_wanted = [&](Attempt& attempt) {
    if (!training || !may_train || !(training->is_unconditional || attempt.over_budget)) return;
    may_train = false;
    attempt = trained(attempt, quantizer, *training, validator, budget);
  };
  for (const Allowance allowance : allowances) {
    std::optional<Candidate> candidate = quantizer.make(allowance);
    if (!candidate) continue;
    Attempt attempt = judged(std::move(*candidate), validator, budget);
    if (validator.is_blind()) return attempt;
    if (attempt.validation.fault.empty()) train_if_wanted(attempt);
    if (is_acceptable(attempt)) return attempt;
    attempts.push_back(std::move(attempt));
  }
  Attempt& best = *std::ranges::min_element(attempts, is_better);
  train_if_wanted(best);
  return std::move(best);
}

}  // namespace detquant
