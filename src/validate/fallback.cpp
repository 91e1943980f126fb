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

}  // namespace

Attempt first_acceptable(Quantizer& quantizer, const Validator& validator, const std::optional<Budget>& budget) {
  std::vector<Attempt> attempts;
  for (const Allowance allowance : allowances) {
    std::optional<Candidate> candidate = quantizer.make(allowance);
    if (!candidate) continue;
    Attempt attempt{std::move(*candidate)};
    attempt.validation = validator.run(attempt.candidate.graph);
    if (budget) {
      attempt.loss = budget->meter.loss(attempt.candidate.graph).value;
      attempt.over_budget = attempt.loss > budget->points;
    }
    if (is_acceptable(attempt) || validator.is_blind()) return attempt;
    attempts.push_back(std::move(attempt));
  }
  return std::move(*std::ranges::min_element(attempts, is_better));
}

}  // namespace detquant
