#include "quantize/ties.hpp"

#include "core/disjoint_sets.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

bool needs_true_values(const Body& body, const Wiring& wiring, const TargetRules& target, WireId id) {
  const Wire& wire = body.wires[id];
  const bool entered = wiring.forms[id] == Wiring::Form::entered;
  // With channels last, quantizing with a scale for each is a hundred times slower.
  if (target.style == Style::raw_codes) return entered && wire.transposed;
  // Factors come on and off by a Mul in float.
  return (entered && !wire.input.empty()) || (target.full_integer && (entered || wiring.exits[id]));
}

class Tier {
 public:
  Tier(const Body& body, const Wiring& wiring, const TargetRules& target)
      : style_(target.style), channels_(body.wires.size()) {
    for (WireId wire = 0; wire < body.wires.size(); ++wire) {
      bases_.add();
      zeros_.add();
      const bool is_made = wiring.rounded[wire] || wiring.fused(wire);
      for (std::size_t channel = 0; is_made && channel < body.wires[wire].channels(); ++channel)
        channels_[wire].push_back({lanes_.add(), wire});
      if (needs_true_values(body, wiring, target, wire)) pinned_wires_.push_back(wire);
    }
  }

  void add(const Step& step, bool gated) {
    const WireId output = step.outputs[0];
    if (step.moves_codes()) {
      move(step);
    } else if (step.kind == Step::Kind::swish && style_ == Style::fused) {
      pinned_wires_.push_back(step.inputs[0]);  // The factors are applied after it.
    } else if (step.kind != Step::Kind::conv) {
      for (const WireId input : step.inputs) share_base(input);
      carry(step.inputs[0], output);
    }
    if (is_joint(*step.node)) pinned_wires_.push_back(output);  // Another model reads these codes.
    if (step.kind == Step::Kind::add) carry(step.inputs[1], output);
    if (step.kind == Step::Kind::scale) pinned_wires_.push_back(step.inputs[1]);
    if ((step.kind == Step::Kind::swish && !gated) || (step.clip && step.clip->is("Clip")))
      pinned_wires_.push_back(output);
  }

  void share_scale(WireId one, WireId other) {
    bases_.join(channels_[one].front().base, channels_[other].front().base);
    zeros_.join(one, other);
  }

  Ties finish() {
    Ties ties{channels_, {}, std::vector<bool>(lanes_.size())};
    for (WireId wire = 0; wire < channels_.size(); ++wire) {
      ties.zeros.push_back(zeros_.find(wire));
      for (Ties::Channel& channel : ties.channels[wire])
        channel = {lanes_.find(channel.lane), bases_.find(channel.base)};
    }
    for (const WireId wire : pinned_wires_) {
      for (const Ties::Channel& channel : ties.channels[wire]) ties.pinned[channel.lane] = true;
    }
    return ties;
  }

 private:
  void move(const Step& step) {
    for (std::size_t output = 0; output < step.outputs.size(); ++output) {
      for (const auto [wire, channel] : step.sources[output]) {
        channels_[step.outputs[output]].push_back(channels_[wire][channel]);
        zeros_.join(wire, step.outputs[output]);
      }
      if (style_ != Style::raw_codes) share_base(step.outputs[output]);
    }
  }

  void share_base(WireId wire) {
    for (const Ties::Channel& channel : channels_[wire]) bases_.join(channel.base, channels_[wire].front().base);
  }

  void carry(WireId input, WireId output) {
    for (std::size_t channel = 0; channel < channels_[output].size(); ++channel)
      lanes_.join(channels_[input][channel].lane, channels_[output][channel].lane);
  }

  Style style_;
  std::vector<std::vector<Ties::Channel>> channels_;
  DisjointSets lanes_;
  DisjointSets bases_;
  DisjointSets zeros_;
  std::vector<WireId> pinned_wires_;
};

}  // namespace

Ties find_ties(const Body& body, const Wiring& wiring, const TargetRules& target) {
  Tier tier(body, wiring, target);
  for (StepId id = 0; id < body.steps.size(); ++id) {
    if (wiring.integer[id]) tier.add(body.steps[id], wiring.gated[id]);
  }
  for (WireId wire = 0; target.full_integer && wire < body.wires.size(); ++wire) {
    if (const std::optional<WireId> origin = body.wires[wire].origin) tier.share_scale(wire, *origin);
  }
  return tier.finish();
}

}  // namespace detquant
