#include "quantize/per_tensor.hpp"

#include <limits>

#include "quantize/weight_damage.hpp"

namespace detquant {
namespace {

/// The steps that are tried go down from the one that clips nothing, by this ratio.
constexpr float trial_ratio = 0.84F;
constexpr int most_trials = 40;

/// For each lane: the damage from rounding its channels, which grows with the square of its factor.
std::vector<double> lane_damages(const Problem& problem, const Design& design) {
  std::vector<double> damages(design.ranges.factors.size());
  for (WireId wire = 0; wire < problem.body.wires.size(); ++wire) {
    for (std::size_t channel = 0; design.wiring.rounded[wire] && channel < problem.model[wire].size(); ++channel) {
      damages[design.ties.channels[wire][channel].lane] +=
          problem.model[wire][channel]->sensitivity * std::pow(design.encodings[wire].steps[channel], 2) / 12;
    }
  }
  return damages;
}

/// The choice of one convolution's shared step.
class SharedStep {
 public:
  SharedStep(const Problem& problem, const Design& design, StepId conv)
      : step_(problem.body.steps[conv]),
        output_(design.encodings[step_.outputs[0]]),
        weights_(problem.body, step_, design.encodings[step_.inputs[0]], problem.model, design.limits[conv],
                 problem.methods),
        room_(output_.steps.size(), 1),
        price_(output_.steps.size()) {}

  /// Lets a filter's output step grow up to `room` times, at `price` times the square of that.
  void allow_growth(std::size_t filter, float room, double price) {
    room_[filter] = room;
    price_[filter] = price;
  }

  float growth(std::size_t filter, float shared) const {
    return std::clamp(weights_.covering_step(filter) / (shared * output_.steps[filter]), 1.F, room_[filter]);
  }

  float best() const {
    // The bias must fit 32 bits, and the runtime's multiplier must not vanish.
    float least = 0x1p-20F;
    float shared = 0;
    for (std::size_t filter = 0; filter < room_.size(); ++filter) {
      least = std::max(least, std::abs(weights_.filters.bias[filter]) * 0x1p-29F / output_.steps[filter]);
      shared = std::max(shared, weights_.covering_step(filter) / output_.steps[filter]);
    }
    std::pair winner(std::numeric_limits<double>::infinity(), least);
    for (int trial = 0; trial < most_trials && shared > least; ++trial) {
      const double harm = damage(shared);
      if (harm > 2 * winner.first) break;
      if (harm < winner.first) winner = {harm, shared};
      shared *= trial_ratio;
    }
    return winner.second;
  }

 private:
  double damage(float shared) const {
    double total = 0;
    for (std::size_t filter = 0; filter < room_.size(); ++filter) {
      const float gain = growth(filter, shared);
      total += weights_.of_filter(filter, shared * gain * output_.steps[filter]) + price_[filter] * (gain * gain - 1);
    }
    return total;
  }

  const Step& step_;
  const Encoding& output_;
  WeightDamage weights_;
  std::vector<float> room_;
  std::vector<double> price_;
};

void grow_factors(const Problem& problem, Design& design, StepId conv) {
  const WireId output = problem.body.steps[conv].outputs[0];
  if (problem.body.wires[output].ends_body) return;
  const std::vector<double> damages = lane_damages(problem, design);
  const std::vector<Ties::Channel>& channels = design.ties.channels[output];
  std::vector<float>& factors = design.ranges.factors;
  SharedStep choice(problem, design, conv);
  // A pinned lane's factor is 1, which leaves it no room.
  for (std::size_t filter = 0; filter < channels.size(); ++filter)
    choice.allow_growth(filter, 1 / factors[channels[filter].lane], damages[channels[filter].lane]);
  const float shared = choice.best();
  for (std::size_t filter = 0; filter < channels.size(); ++filter)
    factors[channels[filter].lane] = std::min(1.F, factors[channels[filter].lane] * choice.growth(filter, shared));
}

}  // namespace

void share_weight_scales(const Problem& problem, Design& design) {
  const auto encode_again = [&] {
    design.encodings = encode(problem.body, design.wiring, design.ties, design.ranges, problem.model, problem.target);
  };
  std::vector<StepId> convolutions = problem.body.convolutions();
  std::erase_if(convolutions, [&](StepId conv) { return !design.wiring.integer[conv]; });
  for (const StepId conv : convolutions) {
    grow_factors(problem, design, conv);
    encode_again();
  }
  // The factors are the weights of the gates, whose one scale then holds them exactly.
  for (float& factor : design.ranges.factors) factor = std::ceil(factor * top_weight) / top_weight;
  encode_again();
  problem.workers.for_each(convolutions.size(), [&](std::size_t index) {
    design.limits[convolutions[index]].shared_step = SharedStep(problem, design, convolutions[index]).best();
  });
}

}  // namespace detquant
