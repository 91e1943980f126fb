#include "diagnose/layers/localise.hpp"

#include <algorithm>

#include "diagnose/layers/finding.hpp"
#include "diagnose/layers/ranking.hpp"

namespace detquant {
namespace {

using Indices = std::vector<std::size_t>;

/// A smaller error of a layer is rounding, whatever else differs there.
constexpr double least_fault = 0.005;
constexpr double least_effect = 0.02;                ///< Rounding with a smaller effect is not worth a finding.
constexpr double harmless_change = 0.15;             ///< A sound 8-bit model stays under this change.
constexpr double least_further_effect = 0.04;        ///< Higher, since some sound layer always stands out next.
constexpr std::size_t most_alike = 4;                ///< More of one cause make one finding, to keep the list short.
constexpr std::size_t most_standing_out = 3;         ///< Any more, and the error is spread out rather than local.
constexpr std::size_t most_ranked = 40;              ///< Each ranked deviation costs several runs of the model.
constexpr std::size_t most_convolutions_named = 15;  ///< Leaving more in float would give up much of the speed.
constexpr double most_left = 0.8;  ///< Errors add as squares, so without the larger half, 0.7 of the change is left.
/// Up to here FP16 holds every whole number. Past twice that, it moves in steps of 4.
constexpr float largest_whole_fp16 = 2048;

class Search {
 public:
  /// `real_change` is that of the converted model as it really runs.
  Search(const Study& study, const Experiments& experiments, std::optional<double> real_change)
      : study_(study), experiments_(experiments), real_change_(real_change) {
    for (std::size_t index = 0; index < study.deviations.size(); ++index) {
      if (experiments.reaches(index)) open_.push_back(index);
    }
  }

  std::vector<Culprit> culprits;

  /// The runtime may fuse a layer alone but not within the model. So kernel errors count only if the real run is
  /// clearly worse than the graph as written.
  void check_runtime() {
    Indices written = open_;
    if (std::erase_if(written, [&](std::size_t index) { return study_.deviations[index].by_runtime; }) == 0) return;
    const bool is_on_npu = study_.engine.runtime == Runtime::qnn;
    const double real = is_on_npu ? experiments_.effect(open_) : real_change_.value_or(0);
    if (real < 1.3 * experiments_.effect(written) + least_effect) {
      open_ = written;
    } else if (is_on_npu) {
      // Nothing else can be tried beside the NPU's errors. A run on the CPU shows the graph's own.
      std::erase_if(open_, [&](std::size_t index) { return !study_.deviations[index].by_runtime; });
    }
  }

  /// Takes the deviations whose cause is a fault however small its effect.
  void take_plain_faults() {
    std::map<std::string, std::vector<Culprit>> by_cause;
    const auto in_decode = [&](std::size_t index) {
      const Node* maker = study_.source_links.producer(study_.deviations[index].source);
      return maker && study_.in_decode(*maker);
    };
    for (const std::size_t index : open_) {
      if (study_.deviations[index].error < least_fault && !in_decode(index)) continue;
      if (const auto fault = explain_as_fault(Suspect(study_, index))) add(by_cause[fault->cause], {{index}, *fault});
    }
    for (auto& [cause, alike] : by_cause) {
      if (alike.size() > most_alike || cause == "shared_scale" || cause == "int16_saturation" ||
          cause == "npu_kernel" || cause == "wrong_scale_x_y")
        alike = {merged(alike)};
      for (Culprit& culprit : alike) take(std::move(culprit));
    }
    // Of faults with like effects, the earliest comes first.
    std::ranges::sort(culprits, {}, &Culprit::deviations);
    // Leaving the decode in float mends all of its rounding.
    if (by_cause.contains("shared_scale")) std::erase_if(open_, in_decode);
  }

  /// Rounding is a fault where a few layers each do more harm than all the rest together, or where the model is
  /// damaged.
  void take_worst_rounding(bool damaged, const Workers& workers) {
    if (!damaged)
      return take_standing_out(
          by_layer(rank_by_effect(experiments_, open_, std::max(least_effect, experiments_.effect(open_) / 3),
                                  2 * most_standing_out, workers)));
    std::vector<Culprit> ranked = by_layer(rank_by_effect(
        experiments_, open_, std::max(least_effect, experiments_.effect(open_) / 25), most_ranked, workers));
    take_standing_out(ranked);
    std::set<const Node*> convolutions;
    std::map<std::string, std::vector<Culprit>> further;
    for (const Culprit& culprit : ranked) {
      const bool is_taken = std::ranges::count(open_, culprit.deviations.front()) == 0;
      if (!is_taken && experiments_.effect(open_) < harmless_change) break;
      std::set<const Node*> with_it = convolutions;
      std::ranges::copy_if(nodes_to_float(study_, culprit), std::inserter(with_it, with_it.end()),
                           [](const Node* node) { return node->is("Conv"); });
      if (with_it.size() > most_convolutions_named) continue;
      convolutions = std::move(with_it);
      if (!is_taken) further[culprit.explanation.cause].push_back(culprit);
      std::erase_if(open_, [&](std::size_t index) { return std::ranges::count(culprit.deviations, index) > 0; });
    }
    // None of these stands out, so those of one cause are one finding.
    for (const auto& [cause, alike] : further) take(merged(alike));
  }

 private:
  /// Two deviations of one layer are one culprit.
  void add(std::vector<Culprit>& list, Culprit culprit) const {
    const auto layer = [&](const Culprit& one) {
      return layer_of(study_, study_.deviations[one.deviations.front()].source);
    };
    const auto same = std::ranges::find(list, layer(culprit), layer);
    if (same == list.end()) return list.push_back(std::move(culprit));
    same->deviations.push_back(culprit.deviations.front());
  }

  std::vector<Culprit> by_layer(const std::vector<Effect>& effects) const {
    std::vector<Culprit> list;
    for (const auto& [index, size] : effects) add(list, {{index}, explain_by_degree(Suspect(study_, index)), size});
    return list;
  }

  static Culprit merged(const std::vector<Culprit>& alike) {
    Culprit all = alike.front();
    for (const Culprit& other : std::span(alike).subspan(1)) {
      std::ranges::copy(other.deviations, std::back_inserter(all.deviations));
      std::ranges::copy(other.explanation.more_nodes, std::back_inserter(all.explanation.more_nodes));
    }
    return all;
  }

  void take(Culprit culprit) {
    std::erase_if(open_, [&](std::size_t index) { return std::ranges::count(culprit.deviations, index) > 0; });
    if (culprit.effect == 0 || culprit.deviations.size() > 1) culprit.effect = experiments_.effect(culprit.deviations);
    // No error does far more harm alone than the whole model shows, unless a later one undoes it.
    if (culprit.effect <= 3 * real_change_.value_or(1) + least_effect) culprits.push_back(std::move(culprit));
  }

  void take_standing_out(const std::vector<Culprit>& ranked) {
    Indices rest = open_;
    std::size_t count = 0;
    for (std::size_t rank = 0; rank < std::min(most_standing_out, ranked.size()); ++rank) {
      std::erase_if(rest, [&](std::size_t index) { return std::ranges::count(ranked[rank].deviations, index) > 0; });
      const bool matters = ranked[rank].effect >= (rank == 0 && culprits.empty() ? least_effect : least_further_effect);
      if (matters && ranked[rank].effect >= experiments_.effect(rest)) count = rank + 1;
    }
    for (Culprit culprit : std::span(ranked).first(count)) {
      culprit.stands_out = count == 1 && culprits.empty();
      take(std::move(culprit));
    }
  }

  const Study& study_;
  const Experiments& experiments_;
  std::optional<double> real_change_;
  Indices open_;  ///< The deviations that no culprit has yet.
};

NameSet source_tensors(const Study& study, const Culprit& culprit) {
  NameSet tensors;
  for (const std::size_t index : culprit.deviations) tensors.insert(study.deviations[index].source);
  return tensors;
}

/// An exported NMS offsets each class's boxes by thousands, and may hold indices in floats. No experiment reaches past
/// the candidates, but FP16 is plainly wrong there once it cannot hold whole numbers.
std::optional<Finding> fp16_after_candidates(const Study& study, const Experiments& experiments) {
  for (std::size_t index = 0; index < study.deviations.size(); ++index) {
    if (experiments.reaches(index)) continue;
    const Suspect suspect(study, index);
    std::optional<Explanation> explanation = explain_overflow(suspect);
    const auto is_large = [](float value) { return std::abs(value) > 2 * largest_whole_fp16; };
    if (!explanation && std::ranges::any_of(suspect.wanted.values<float>(), is_large))
      explanation = explain_fp16_rounding(suspect);
    if (!explanation) continue;
    Finding finding = finding_of(study, {{index}, *explanation}, std::nullopt, std::nullopt);
    finding.evidence = "It lies where the model chooses among its candidates, and its inputs were right";
    return finding;
  }
  return std::nullopt;
}

}  // namespace

Localised localise(const Study& study, const Experiments& experiments, bool damaged, const Workers& workers) {
  if (study.deviations.empty()) return {};
  // Tensors are put back on the CPU, which has none of an NPU's own errors.
  const bool is_npu_at_fault =
      study.engine.runtime == Runtime::qnn && std::ranges::any_of(study.deviations, &Deviation::by_runtime);
  const auto change_with = [&](const NameSet& tensors) {
    return is_npu_at_fault ? std::nullopt : experiments.change_with(tensors);
  };
  const std::optional<double> before = change_with({});
  Search search(study, experiments, before);
  search.check_runtime();
  search.take_plain_faults();
  search.take_worst_rounding(damaged, workers);
  std::ranges::stable_sort(search.culprits, std::greater(),
                           [](const Culprit& one) { return std::round(one.effect * 100); });

  Localised result;
  NameSet all;
  for (const Culprit& culprit : search.culprits) {
    const NameSet tensors = source_tensors(study, culprit);
    const std::optional<double> after = change_with(tensors);
    // The two sides only write this part in different ways, and the source's tensor does not belong there.
    if (after && *after > 1.5 * *before + least_fault) continue;
    // Rounding that did more harm than all the rest would not leave most of the change behind.
    if (!damaged && culprit.stands_out && after && *after > most_left * *before) continue;
    result.findings.push_back(finding_of(study, culprit, before, after));
    all.insert(tensors.begin(), tensors.end());
  }
  if (result.findings.size() == 1) result.recovered = result.findings.front().recovered;
  if (result.findings.size() > 1 && before > 0)
    result.recovered = std::max(0.0, 1 - *experiments.change_with(all) / *before);
  if (const auto finding = fp16_after_candidates(study, experiments)) result.findings.push_back(*finding);
  return result;
}

}  // namespace detquant
