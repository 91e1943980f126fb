#include "quantize/precision_search.hpp"

#include "core/disjoint_sets.hpp"

namespace detquant {
namespace {

/// Neighbours in float share the cost of converting, so whole runs of them are tried.
constexpr std::size_t longest_run = 8;
/// CPUs with dot-product instructions gain more from integers than the nominal core does, so work that moves to float
/// is charged again by its share.
constexpr double share_charge = 1;

}  // namespace

PrecisionSearch::PrecisionSearch(const Problem& problem) : problem_(problem), run_time_(problem.body, problem.target) {
  const Body& body = problem.body;
  Precisions precisions(body.steps.size(), LayerPrecision::int8);
  for (const auto& [conv, layer] : problem.constraints.layers) precisions[conv] = layer.precision;
  plain_ = work_out(problem, precisions);
  plain_time_ = run_time_.nanoseconds(plain_.wiring);

  std::vector<StepId> free = body.convolutions();
  std::erase_if(free, [&](StepId conv) { return problem.constraints.layers.contains(conv); });
  for (const StepId conv : free) {
    const Step* activation = body.activation_after(body.steps[conv].outputs[0]);
    if (problem.methods.gates && !problem.target.free_gates && activation && activation->gate)
      precisions[conv] = LayerPrecision::int8_gated;
  }
  gated_ = precisions == plain_.precisions ? plain_ : work_out(problem, precisions);
  add_gate_moves();
  if (problem.methods.floats && !problem.target.full_integer) add_float_moves(free);
}

/// Where additions tie the channels of several activations, their gates help only together.
void PrecisionSearch::add_gate_moves() {
  const Body& body = problem_.body;
  std::vector<StepId> gated = body.convolutions();
  std::erase_if(gated, [&](StepId conv) { return gated_.precisions[conv] == plain_.precisions[conv]; });
  const auto channels = [&](StepId conv) -> const auto& { return gated_.ties.channels[body.steps[conv].outputs[0]]; };
  DisjointSets lanes;
  while (lanes.size() < gated_.ties.pinned.size()) lanes.add();
  for (const StepId conv : gated) {
    for (const Ties::Channel& channel : channels(conv)) lanes.join(channel.lane, channels(conv).front().lane);
  }
  std::map<std::size_t, std::vector<StepId>> families;
  for (const StepId conv : gated) families[lanes.find(channels(conv).front().lane)].push_back(conv);
  for (const auto& [lane, family] : families) {
    moves_.push_back({LayerPrecision::int8_gated, family});
    moves_.push_back({LayerPrecision::int8, family});
  }
}

void PrecisionSearch::add_float_moves(const std::vector<StepId>& free) {
  for (std::size_t first = 0; first < free.size(); ++first) {
    for (std::size_t end = first + 1; end <= std::min(free.size(), first + longest_run); ++end) {
      moves_.push_back({LayerPrecision::float32, {free.begin() + first, free.begin() + end}});
    }
  }
}

/// Pieced together from the two designs that were worked out in full, which is quick enough to search with.
/// A wire takes the gated design's damage unless an activation without a gate pins its first lane.
double PrecisionSearch::predicted_damage(const Wiring& wiring) const {
  const Body& body = problem_.body;
  std::vector<bool> pinned(gated_.ties.pinned.size());
  for (StepId id = 0; id < body.steps.size(); ++id) {
    const auto& channels = gated_.ties.channels[body.steps[id].outputs[0]];
    if (wiring.integer[id] && body.steps[id].gate && !wiring.gated[id] && !channels.empty())
      pinned[channels.front().lane] = true;
  }
  const auto source = [&](WireId wire) -> const Damage& {
    const auto& channels = gated_.ties.channels[wire];
    return channels.empty() || pinned[channels.front().lane] ? plain_.damage : gated_.damage;
  };
  double total = 0;
  for (WireId wire = 0; wire < body.wires.size(); ++wire) total += wiring.rounded[wire] ? source(wire).wires[wire] : 0;
  for (StepId id = 0; id < body.steps.size(); ++id)
    total += wiring.integer[id] ? source(body.steps[id].inputs[0]).weights[id] : 0;
  return total;
}

PrecisionSearch::Outcome PrecisionSearch::outcome_of(Precisions precisions) const {
  const Wiring wiring = wire_up(problem_.body, precisions, problem_.target);
  const double share = run_time_.integer_share(wiring);
  return {std::move(precisions), predicted_damage(wiring),
          run_time_.nanoseconds(wiring) / plain_time_ - share_charge * share, share};
}

/// Greedy: of the moves that pay at this price, it makes the one that saves the most for its expense, until none pays.
Design PrecisionSearch::best(Allowance allowance) const {
  constexpr double least_expense = 1e-3;  // Keeps moves that are nearly free from all looking infinitely good.
  Outcome current = outcome_of(plain_.precisions);
  const double least_share = std::min(allowance.least_share, current.share);
  while (!moves_.empty()) {
    const auto after = [&](const Move& move) {
      Precisions precisions = current.precisions;
      for (const StepId conv : move.convolutions)
        precisions[conv] = precisions[conv] == LayerPrecision::float32 ? precisions[conv] : move.precision;
      return precisions == current.precisions ? current : outcome_of(std::move(precisions));
    };
    std::vector<double> merits(moves_.size());
    problem_.workers.for_each(moves_.size(), [&](std::size_t index) {
      const Outcome next = after(moves_[index]);
      const double expense = next.expense - current.expense;
      const double profit = current.damage - next.damage - allowance.price * expense;
      merits[index] = next.share >= least_share ? profit / std::max(expense, least_expense) : 0;
    });
    const auto winner = std::ranges::max_element(merits);
    if (!(*winner > 1e-12)) break;
    current = after(moves_[winner - merits.begin()]);
  }
  return current.precisions == plain_.precisions ? plain_ : work_out(problem_, current.precisions);
}

}  // namespace detquant
