#include <algorithm>
#include <array>
#include <span>

#include "algorithms/algorithms.hpp"
#include "algorithms/mixed_precision/cost_model.hpp"
#include "algorithms/placement.hpp"
#include "algorithms/predicted_error.hpp"
#include "core/disjoint_sets.hpp"

namespace detquant {
namespace {

/// Neighbours in float share the cost of converting, so whole runs of them are tried. A block has about this many.
constexpr std::array float_runs{1, 2, 3, 4, 5, 6, 7, 8};
/// A tensor gains from 16 bits only if all its readers have them, and those may be spread over a whole stage.
constexpr std::array int16_runs{1, 2, 3, 4, 6, 8, 11, 14, 18, 24};
/// CPUs with dot-product instructions gain more from integers than the nominal core does, so work that moves to float
/// is charged again by its share.
constexpr double share_charge = 1;
/// 16 bits cost an NPU little, so it is mostly their share of the multiply-adds that limits them, not their price.
constexpr double int16_discount = 0.03;
/// Keeps moves that are nearly free from all looking infinitely good.
constexpr double least_expense = 1e-3;
/// A smaller gain is only the rounding of sums.
constexpr double least_merit = 1e-12;

/// A larger predicted error, after all that the search can do, would mean that nothing is detected. It comes from
/// gradients that hold only for tiny changes, as where a DETR's queries vie for one object.
constexpr double credible_error = 1;
/// That of the models which the price was set by. Errors that are not credible are scaled down to it.
constexpr double usual_error = 0.05;

/// The refit of the next layers takes back most of a hard-swish's error, which is the same on every image.
constexpr double unfitted_share = 0.1;

/// A model with these precisions, calibrated in full.
struct Calibrated {
  Calibrated(QModel uncalibrated, const Context& context)
      : model(run_algorithms(QuantStage::activations, std::move(uncalibrated), context)),
        error(predict_error(model, context)) {}

  QModel model;
  PredictedError error;
};

using PrecisionChange = LayerPrecision (*)(LayerPrecision);

/// Changes the precision of some layers.
struct Move {
  PrecisionChange change = nullptr;
  std::vector<OpId> layers;
};

struct Choice {
  Precisions precisions;
  double error = 0;
  double expense = 0;
  double integer_share = 0;
  double int16_share = 0;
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
    if (function && function->gate) model.precisions[layer] = with_gate(model.precisions[layer], true);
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
    if (context.allowance.has_hard_swish && model.rules.costs.sigmoid > 0) add_hard_swish_moves(free_layers(model));
    if (!context.methods.at("floats")) return;
    // Where a layer may be in float, that is both more exact and no slower than 16 bits.
    if (model.rules.has_float_layers && !model.rules.full_integer) {
      add_runs(free_layers(model), float_runs, [](LayerPrecision) { return LayerPrecision::float32; });
    } else if (model.rules.has_int16 && !model.rules.activations) {
      chooses_int16_ = true;
      add_runs(free_layers(model), int16_runs, [](LayerPrecision precision) { return with_bits(precision, 16); });
    }
  }

  /// Greedy: of the moves that pay at this price, it makes the one that saves the most for its expense, until none
  /// pays.
  Choice best(Allowance allowance) const {
    Choice current = choice_of(plain.model.precisions);
    const double least_share = std::min(allowance.least_share, current.integer_share);
    const double most_int16 = std::max(plain.model.rules.usual_int16_share + allowance.more_int16, current.int16_share);
    const double price = allowance.price * (chooses_int16_ && most_int16 > 0 ? int16_discount : 1);
    while (!moves_.empty()) {
      std::vector<double> merits(moves_.size());
      context_.workers.for_each(moves_.size(), [&](std::size_t index) {
        const Choice next = after(moves_[index], current);
        const double expense = next.expense - current.expense;
        const double profit = current.error - next.error - price * expense;
        const bool is_allowed = next.integer_share >= least_share && next.int16_share <= most_int16;
        merits[index] = is_allowed ? profit / std::max(expense, least_expense) : 0;
      });
      const auto winner = std::ranges::max_element(merits);
      if (!(*winner > least_merit)) break;
      current = after(moves_[winner - merits.begin()], current);
    }
    return current;
  }

  const Calibrated plain;  ///< With every free layer as it came.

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
      moves_.push_back({[](LayerPrecision precision) { return with_gate(precision, true); }, family});
      moves_.push_back({[](LayerPrecision precision) { return with_gate(precision, false); }, family});
    }
  }

  void add_hard_swish_moves(const std::vector<OpId>& free) {
    for (const OpId layer : free) {
      const FusedOp* function = source_.function_after(source_.ops[layer].outputs[0]);
      if (!function || !function->is_swish()) continue;
      moves_.push_back({[](LayerPrecision precision) { return with_hard_swish(precision, true); }, {layer}});
      moves_.push_back({[](LayerPrecision precision) { return with_hard_swish(precision, false); }, {layer}});
    }
  }

  void add_runs(const std::vector<OpId>& free, std::span<const int> lengths, PrecisionChange change) {
    for (auto first = free.begin(); first != free.end(); ++first) {
      for (const int length : lengths) {
        if (length <= free.end() - first) moves_.push_back({change, {first, first + length}});
      }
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
      total += placement.tensors[id].rounding_error() * errors_at(id).tensors[id];
    for (OpId id = 0; id < source_.ops.size(); ++id) {
      if (!placement.ops[id].is_integer) continue;
      const PredictedError& errors = errors_at(source_.ops[id].inputs[0]);
      total += errors.weights[id] + (placement.ops[id].is_hard ? unfitted_share * errors.hard_swishes[id] : 0);
    }
    return total;
  }

  Choice choice_of(Precisions precisions) const {
    const Placement placement = place(source_, precisions, plain.model.rules);
    const double share = costs_.integer_share(placement);
    return {std::move(precisions), estimated_error(placement),
            costs_.nanoseconds(placement) / plain_time_ - share_charge * share, share, costs_.int16_share(placement)};
  }

  Choice after(const Move& move, const Choice& current) const {
    Precisions precisions = current.precisions;
    for (const OpId layer : move.layers) precisions[layer] = move.change(precisions[layer]);
    return precisions == current.precisions ? current : choice_of(std::move(precisions));
  }

  const Calibrated gated_;  ///< With a gate for every free layer that can have one.
  const FusedGraph& source_;
  const Context& context_;
  CostModel costs_;
  double plain_time_;
  bool chooses_int16_ = false;
  std::vector<Move> moves_;
};

}  // namespace

QModel search_precisions(QModel model, const Context& context) {
  const PrecisionSearch search(model, context);
  Choice best = search.best(context.allowance);
  if (best.error > credible_error) {
    Allowance dearer = context.allowance;
    dearer.price *= best.error / usual_error;
    best = search.best(dearer);
  }
  model.precisions = best.precisions;
  for (const OpId layer : free_layers(model)) {
    const LayerPrecision precision = model.precisions[layer];
    if (precision == search.plain.model.precisions[layer]) continue;
    if (precision == LayerPrecision::int8_hard) {
      model.layers[layer].reason = "a hard-swish costs it less than its time is worth";
      continue;
    }
    const bool is_only_gated =
        with_hard_swish(precision, false) == with_gate(search.plain.model.precisions[layer], true);
    model.layers[layer].reason =
        fmt::format("worth its time {}; without that it made {:.1f}% of the predicted error",
                    is_only_gated ? "with the layers that share its channels" : "with its neighbours",
                    100 * search.plain.error.share_of(search.plain.model, layer));
  }
  return model;
}

}  // namespace detquant
