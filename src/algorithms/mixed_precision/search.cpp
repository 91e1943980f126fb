#include <algorithm>

#include "algorithms/algorithms.hpp"
#include "algorithms/mixed_precision/cost_model.hpp"
#include "algorithms/placement.hpp"
#include "algorithms/predicted_error.hpp"
#include "core/disjoint_sets.hpp"

namespace detquant {
namespace {

/// Neighbours in float share the cost of converting, so whole runs of them are tried. A block has about this many.
constexpr std::size_t longest_run = 8;
/// CPUs with dot-product instructions gain more from integers than the nominal core does, so work that moves to float
/// is charged again by its share.
constexpr double share_charge = 1;
/// Keeps moves that are nearly free from all looking infinitely good.
constexpr double least_expense = 1e-3;
/// A smaller gain is only the rounding of sums.
constexpr double least_merit = 1e-12;

/// A model with these precisions, calibrated in full.
struct Calibrated {
  Calibrated(QModel uncalibrated, const Context& context)
      : model(run_algorithms(QuantStage::activations, std::move(uncalibrated), context)),
        error(predict_error(model, context)) {}

  QModel model;
  PredictedError error;
};

/// Sets some layers to one precision.
struct Move {
  LayerPrecision precision = LayerPrecision::int8;
  std::vector<OpId> layers;
};

struct Choice {
  Precisions precisions;
  double error = 0;
  double expense = 0;
  double integer_share = 0;
};

std::vector<OpId> free_layers(const QModel& model) {
  std::vector<OpId> layers = model.source->layers();
  std::erase_if(layers, [&](OpId layer) { return model.layers[layer].is_fixed; });
  return layers;
}

/// A gate is of no use without equalization, and no choice where it is free.
Calibrated with_all_gates(QModel model, const Calibrated& plain, const Context& context) {
  if (!context.methods.at("gates") || !context.methods.at("equalisation") || model.rules.free_gates) return plain;
  for (const OpId layer : free_layers(model)) {
    const FusedOp* function = model.source->function_after(model.source->ops[layer].outputs[0]);
    if (function && function->gate) model.precisions[layer] = LayerPrecision::int8_gated;
  }
  return model.precisions == plain.model.precisions ? plain : Calibrated(std::move(model), context);
}

class PrecisionSearch {
 public:
  PrecisionSearch(const QModel& model, const Context& context)
      : plain(model, context),
        gated_(with_all_gates(model, plain, context)),
        source_(*model.source),
        context_(context),
        costs_(source_, model.rules.costs),
        plain_time_(costs_.nanoseconds(plain.model.placement)) {
    add_gate_moves();
    if (context.methods.at("floats") && !model.rules.full_integer) add_float_moves(free_layers(model));
  }

  /// Greedy: of the moves that pay at this price, it makes the one that saves the most for its expense, until none
  /// pays.
  Precisions best(Allowance allowance) const {
    Choice current = choice_of(plain.model.precisions);
    const double least_share = std::min(allowance.least_share, current.integer_share);
    while (!moves_.empty()) {
      std::vector<double> merits(moves_.size());
      context_.workers.for_each(moves_.size(), [&](std::size_t index) {
        const Choice next = after(moves_[index], current);
        const double expense = next.expense - current.expense;
        const double profit = current.error - next.error - allowance.price * expense;
        merits[index] = next.integer_share >= least_share ? profit / std::max(expense, least_expense) : 0;
      });
      const auto winner = std::ranges::max_element(merits);
      if (!(*winner > least_merit)) break;
      current = after(moves_[winner - merits.begin()], current);
    }
    return current.precisions;
  }

  const Calibrated plain;  ///< With every free layer in int8.

 private:
  /// Where additions make several swishes share their equalization, their gates help only together.
  void add_gate_moves() {
    const SharedParams& shared = gated_.model.shared;
    std::vector<OpId> gated = source_.layers();
    std::erase_if(gated, [&](OpId layer) { return gated_.model.precisions[layer] == plain.model.precisions[layer]; });
    const auto channels = [&](OpId layer) -> const auto& { return shared.channels[source_.ops[layer].outputs[0]]; };
    DisjointSets sets;
    while (sets.size() < shared.equalization.size()) sets.add();
    for (const OpId layer : gated) {
      for (const SharedParams::Channel& channel : channels(layer))
        sets.join(channel.equalization, channels(layer).front().equalization);
    }
    std::map<std::size_t, std::vector<OpId>> families;
    for (const OpId layer : gated) families[sets.find(channels(layer).front().equalization)].push_back(layer);
    for (const auto& [set, family] : families) {
      moves_.push_back({LayerPrecision::int8_gated, family});
      moves_.push_back({LayerPrecision::int8, family});
    }
  }

  void add_float_moves(const std::vector<OpId>& free) {
    for (std::size_t first = 0; first < free.size(); ++first) {
      for (std::size_t end = first + 1; end <= std::min(free.size(), first + longest_run); ++end)
        moves_.push_back({LayerPrecision::float32, {free.begin() + first, free.begin() + end}});
    }
  }

  /// Pieced together from the two models that were calibrated in full, which is quick enough to search with. A tensor
  /// has its error in the gated one, unless a swish without a gate pins the equalization of its first channel.
  double estimated_error(const Placement& placement) const {
    const SharedParams& shared = gated_.model.shared;
    std::vector<bool> is_pinned(shared.equalization.size());
    for (OpId id = 0; id < source_.ops.size(); ++id) {
      const auto& channels = shared.channels[source_.ops[id].outputs[0]];
      if (placement.ops[id].is_integer && source_.ops[id].gate && !placement.ops[id].is_gated && !channels.empty())
        is_pinned[channels.front().equalization] = true;
    }
    const auto errors_at = [&](TensorId tensor) -> const PredictedError& {
      const auto& channels = shared.channels[tensor];
      return channels.empty() || is_pinned[channels.front().equalization] ? plain.error : gated_.error;
    };
    double total = 0;
    for (TensorId id = 0; id < source_.tensors.size(); ++id)
      total += placement.tensors[id].is_rounded ? errors_at(id).tensors[id] : 0;
    for (OpId id = 0; id < source_.ops.size(); ++id)
      total += placement.ops[id].is_integer ? errors_at(source_.ops[id].inputs[0]).weights[id] : 0;
    return total;
  }

  Choice choice_of(Precisions precisions) const {
    const Placement placement = place(source_, precisions, plain.model.rules);
    const double share = costs_.integer_share(placement);
    return {std::move(precisions), estimated_error(placement),
            costs_.nanoseconds(placement) / plain_time_ - share_charge * share, share};
  }

  /// A layer that is in float stays so.
  Choice after(const Move& move, const Choice& current) const {
    Precisions precisions = current.precisions;
    for (const OpId layer : move.layers) {
      if (precisions[layer] != LayerPrecision::float32) precisions[layer] = move.precision;
    }
    return precisions == current.precisions ? current : choice_of(std::move(precisions));
  }

  const Calibrated gated_;  ///< With a gate for every free layer that can have one.
  const FusedGraph& source_;
  const Context& context_;
  CostModel costs_;
  double plain_time_;
  std::vector<Move> moves_;
};

}  // namespace

QModel search_precisions(QModel model, const Context& context) {
  const PrecisionSearch search(model, context);
  model.precisions = search.best(context.allowance);
  for (const OpId layer : free_layers(model)) {
    if (model.precisions[layer] == LayerPrecision::int8) continue;
    const bool is_float = model.precisions[layer] == LayerPrecision::float32;
    model.layers[layer].reason =
        fmt::format("worth its time {}; in plain int8 it made {:.1f}% of the predicted error",
                    is_float ? "with its neighbours in float" : "with the layers that share its channels",
                    100 * search.plain.error.share_of(search.plain.model, layer));
  }
  return model;
}

}  // namespace detquant
