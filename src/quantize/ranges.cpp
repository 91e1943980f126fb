#include "quantize/ranges.hpp"

#include <fmt/format.h>

#include <limits>
#include "data/text.hpp"

namespace detquant {
namespace {

/// Narrow channels keep some of the widest one's room. Other images may need it, and full equalisation would move the
/// rounding error into the weights that read them.
constexpr float factor_power = 0.75F;
constexpr float smallest_factor = 1.F / 64;
constexpr float smallest_step = 1e-12F;

struct Member {
  const ChannelModel* model;
  std::size_t lane;
};

/// The channels of the wires that share a base.
struct Group {
  WireId base = 0;
  std::vector<Member> members;
  float step = 0;
};

/// The groups that share a zero point.
struct Domain {
  std::vector<Group> groups;
  int zero = 0;
};

struct Best {
  float step = 0;
  double damage = 0;
};

/// Down by octaves from the step that clips nothing, then closer in.
template <typename Damage>
Best best_step(float covering, const Damage& damage) {
  Best best{std::max(covering, smallest_step)};
  best.damage = damage(best.step);
  const auto attempt = [&](float step) {
    const double value = damage(step);
    if (value < best.damage) best = {step, value};
    return value;
  };
  float step = best.step;
  for (int octave = 0; octave < 12 && attempt(step /= 2) < 2 * best.damage; ++octave) {
  }
  for (const float ratio : {1.41421F, 1.18921F, 1.09051F, 1.04427F}) {
    const float centre = best.step;
    attempt(centre / ratio);
    if (best.step == centre) attempt(centre * ratio);
  }
  return best;
}

Best best_alone(const ChannelModel& model, int zero) {
  return best_step(model.covering_step(zero), [&](float step) { return model.damage(step, zero); });
}

Best best_together(const std::vector<Member>& members, const std::vector<float>& factors, int zero) {
  float covering = 0;
  for (const auto& [model, lane] : members) covering = std::max(covering, model->covering_step(zero) / factors[lane]);
  return best_step(covering, [&](float step) {
    double total = 0;
    for (const auto& [model, lane] : members) total += model->damage(step * factors[lane], zero);
    return total;
  });
}

class RangeChooser {
 public:
  RangeChooser(const Ties& ties, bool equalise, bool symmetric)
      : factors(ties.pinned.size(), 1),
        pinned_(equalise ? ties.pinned : std::vector(ties.pinned.size(), true)),
        symmetric_(symmetric) {}

  /// As if each free channel could have the step that suits it.
  void choose_zero_roughly(Domain& domain) const {
    choose_zero(domain, {0, 8, 20, 40, 64, 96, 128, 160, 200}, [&](const Group& group, int zero) {
      std::vector<Member> pinned;
      double total = 0;
      for (const Member& member : group.members) {
        if (pinned_[member.lane]) pinned.push_back(member);
        total += pinned_[member.lane] ? 0 : best_alone(*member.model, zero).damage;
      }
      return total + best_together(pinned, factors, zero).damage;
    });
  }

  /// Each lane's factor follows the widest of its channels, each measured against the widest of its own group.
  void choose_factors(const std::vector<Domain>& domains) {
    std::vector<float> shares(factors.size());
    for (const Domain& domain : domains) {
      for (const Group& group : domain.groups) {
        if (std::ranges::all_of(group.members, [&](const Member& member) { return pinned_[member.lane]; })) continue;
        std::vector<float> steps;
        for (const Member& member : group.members) steps.push_back(best_alone(*member.model, domain.zero).step);
        const float widest = std::ranges::max(steps);
        for (std::size_t index = 0; index < steps.size(); ++index) {
          float& share = shares[group.members[index].lane];
          share = std::max(share, steps[index] / widest);
        }
      }
    }
    for (std::size_t lane = 0; lane < factors.size(); ++lane) {
      if (!pinned_[lane] && shares[lane] > 0)
        factors[lane] = std::max(smallest_factor, std::pow(shares[lane], factor_power));
    }
  }

  void choose_zero_and_steps(Domain& domain) const {
    for (const int reach : {16, 8, 4, 2, 1}) {
      const auto near = [&](int offset) { return std::clamp(domain.zero + offset, 0, top_code - 1); };
      choose_zero(domain, {domain.zero, near(-reach), near(reach)},
                  [&](const Group& group, int zero) { return best_together(group.members, factors, zero).damage; });
    }
    for (Group& group : domain.groups) group.step = best_together(group.members, factors, domain.zero).step;
  }

  std::vector<float> factors;

 private:
  template <typename Damage>
  void choose_zero(Domain& domain, const std::vector<int>& candidates, const Damage& damage) const {
    if (symmetric_) {
      domain.zero = middle_code;
      return;
    }
    double least = std::numeric_limits<double>::infinity();
    for (const int zero : candidates) {
      double total = 0;
      for (const Group& group : domain.groups) total += damage(group, zero);
      if (total < least) std::tie(least, domain.zero) = std::pair(total, zero);
    }
  }

  std::vector<bool> pinned_;
  bool symmetric_;
};

std::vector<Domain> collect_domains(const Body& body, const Wiring& wiring, const Ties& ties, const ErrorModel& model) {
  std::map<WireId, Group> groups;
  for (WireId wire = 0; wire < body.wires.size(); ++wire) {
    if (!wiring.rounded[wire] || body.wires[wire].ends_body) continue;
    for (std::size_t channel = 0; channel < model[wire].size(); ++channel) {
      const auto [lane, base] = ties.channels[wire][channel];
      groups[base].base = base;
      groups[base].members.push_back({model[wire][channel].get(), lane});
    }
  }
  std::map<WireId, Domain> by_zero;
  for (auto& [base, group] : groups) by_zero[ties.zeros[base]].groups.push_back(std::move(group));
  std::vector<Domain> domains;
  domains.reserve(by_zero.size());
  for (auto& [zero, domain] : by_zero) domains.push_back(std::move(domain));
  return domains;
}

/// As a plan file shows it, so that replaying a plan gives the same model.
double shortened(double value) { return parse_number(fmt::format("{:.4g}", value)).value_or(value); }

}  // namespace

Coding best_coding(const ErrorModel::value_type& channels, bool symmetric) {
  Domain domain{{Group{}}};
  for (const auto& channel : channels) domain.groups[0].members.push_back({channel.get(), 0});
  Ties one_lane;
  one_lane.pinned = {true};
  const RangeChooser chooser(one_lane, false, symmetric);
  chooser.choose_zero_roughly(domain);
  chooser.choose_zero_and_steps(domain);
  return {domain.groups[0].step, domain.zero};
}

Ranges choose_ranges(const Body& body, const Wiring& wiring, const Ties& ties, const ErrorModel& model,
                     const Methods& methods, bool symmetric, const Workers& workers) {
  std::vector<Domain> domains = collect_domains(body, wiring, ties, model);
  RangeChooser chooser(ties, methods.equalisation, symmetric);
  workers.for_each(domains.size(), [&](std::size_t index) { chooser.choose_zero_roughly(domains[index]); });
  chooser.choose_factors(domains);
  workers.for_each(domains.size(), [&](std::size_t index) { chooser.choose_zero_and_steps(domains[index]); });
  Ranges ranges{.factors = chooser.factors};
  for (const Domain& domain : domains) {
    for (const Group& group : domain.groups) {
      const Range range = range_of({group.step, domain.zero});
      ranges.bases[group.base] = {shortened(range.low), shortened(range.high)};
    }
  }
  return ranges;
}

}  // namespace detquant
