#include "detector/trial/choose_head.hpp"

#include <algorithm>
#include <cmath>

#include "detector/anatomy.hpp"
#include "detector/preprocess/conventions.hpp"
#include "detector/trial/fit_anchors.hpp"

namespace detquant {
namespace {

/// How many objects, counted by their scores, are enough to confirm what the graph shows, and to choose a guess.
constexpr double objects_to_confirm = 5;
constexpr double objects_to_choose = 25;
constexpr double fewest_objects_to_fit = 8;  // Fewer give too few pairs of boxes to fit anchors to.
/// A rival needs this many times the merit of the current reading. A guess is easier to displace than the graph.
constexpr double lead_over_guess = 1.02;
constexpr double lead_over_graph = 1.15;
/// Anchors are fitted for at most this many box formulas, since each fit takes time.
constexpr std::size_t most_fitted = 4;
/// A fit has learned from the images that judge it, so it needs this lead to displace published anchors.
constexpr double least_fit_lead = 1.1;
constexpr double close_merit = 0.85;            // Anchor sets that differ mostly in scale come this close in merit.
constexpr double least_unfitted_overlap = 0.7;  // Stricter than passing, for anchors that no fit has checked.
constexpr int scaling_rounds = 3;               // Each round refines the anchors' scale, but runs all images again.
/// Published anchors stand unless the measured scale is off by more. That of right ones is within a tenth.
constexpr double widest_scale_error = 1.25;

/// The mean ratio of their sides, as a logarithm.
double distance_between(const Anchors& one, const Anchors& other) {
  double sum = 0;
  std::size_t sides = 0;
  for (std::size_t level = 0; level < one.size(); ++level) {
    for (std::size_t side = 0; side < one[level].size(); ++side, ++sides)
      sum += std::abs(std::log(one[level][side] / other[level][side]));
  }
  return sum / sides;
}

class HeadSearch {
 public:
  HeadSearch(const DetectorModel& detector, Trial& trial)
      : detector_(detector), trial_(trial), favourite_(trial.proposer.add(*detector.head)) {}

  HeadChoice under(const Preprocess& scaling, bool all_families) {
    scaling_ = scaling;
    const bool is_guess = !head(favourite_).summary.guess.empty();
    count_ = trial_.images_for(is_guess ? objects_to_choose : objects_to_confirm, favourite_, scaling);
    if (!detector_.is_head_open()) return {favourite_, if_passes(favourite_)};
    std::size_t best = favourite_;
    if (!is_guess) best = best_variant(favourite_, {}, lead_over_graph + 1 / std::max(1.0, total(favourite_).objects));
    if (!is_guess && total(best).passes()) return {best, scaling};

    count_ = trial_.images_for(objects_to_choose, favourite_, scaling);
    tried_ = {favourite_};
    const double lead = is_guess ? lead_over_guess : lead_over_graph;
    best = best_of_family(favourite_, lead);
    if (all_families && !total(best).passes()) best = best_of_all_families(best);
    const std::vector<std::size_t> published = tried_;
    best = with_checked_anchors(best, published);
    if (is_confirmed(best)) return {best, scaling, std::ranges::count(published, best) == 0};
    const bool failed = total(favourite_).fails();
    return {.reading = is_guess || failed ? std::nullopt : std::optional(favourite_), .failed = failed};
  }

 private:
  const Head& head(std::size_t reading) const { return trial_.proposer.head(reading); }
  Behaviour total(std::size_t reading) { return trial_.total(reading, scaling_, count_); }
  /// With too few objects for a fit, nothing else would show that other anchors do far better.
  bool is_confirmed(std::size_t reading) {
    const Behaviour behaviour = total(reading);
    return behaviour.passes() && (head(reading).summary.anchors.empty() || behaviour.objects >= fewest_objects_to_fit ||
                                  behaviour.mean_overlap() >= least_unfitted_overlap);
  }
  std::optional<Preprocess> if_passes(std::size_t reading) {
    return total(reading).passes() ? std::optional(scaling_) : std::nullopt;
  }

  /// Absent if the outputs do not fit it. What the user has said stays as it is.
  std::optional<std::size_t> reading_of(const HeadDescription& wanted) {
    const Description description{.head = overlaid(wanted, detector_.head_description)};
    for (const auto& [known, reading] : readings_) {
      if (known == description.head) return tried_.emplace_back(reading);
    }
    if (!blank_) blank_ = trace_decode(detector_.graph, detector_.input.blank()).values;
    try {
      std::optional<Head> made =
          recognise_head({detector_.graph, detector_.shapes, *blank_, detector_.input, description});
      if (!made) return std::nullopt;
      return tried_.emplace_back(
          readings_.emplace_back(description.head, trial_.proposer.add(std::move(*made))).second);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  std::size_t best_among(const std::vector<std::size_t>& readings, double lead) {
    trial_.measure(readings, scaling_, count_);
    // A reading that gives the very boxes of the model's own NMS is proved. Its merit is lower than a rival's only
    // because NMS leaves no neighbours to agree.
    const auto rank = [&](std::size_t reading) {
      const Behaviour behaviour = total(reading);
      return std::tuple(behaviour.passes(), head(reading).selected.has_value(),
                        behaviour.merit * (reading == readings.front() ? lead : 1));
    };
    return *std::ranges::max_element(readings, {}, rank);
  }

  /// Settles one open question after another. `further` are the answers to one more.
  std::size_t best_variant(std::size_t reading, const std::vector<HeadDescription>& further, double lead) {
    std::vector<std::vector<HeadDescription>> questions = head(reading).variants;
    questions.push_back(further);
    HeadDescription settled{.family = head(reading).summary.family};
    for (const std::vector<HeadDescription>& answers : questions) {
      std::vector<std::size_t> rivals{reading};
      std::vector<HeadDescription> descriptions{settled};
      for (const HeadDescription& answer : answers) {
        const std::optional<std::size_t> rival = reading_of(overlaid(settled, answer));
        if (!rival) continue;
        rivals.push_back(*rival);
        descriptions.push_back(overlaid(settled, answer));
      }
      reading = best_among(rivals, lead);
      settled = descriptions[std::ranges::find(rivals, reading) - rivals.begin()];
    }
    return reading;
  }

  std::size_t best_of_family(std::size_t reading, double lead) {
    std::vector<HeadDescription> layouts;
    for (const char* boxes : {"xyxy", "yxyx", "cxcywh", "cycxhw"}) {
      for (const bool normalised : {false, true}) {
        if (head(reading).summary.boxes) layouts.push_back({.boxes = boxes, .normalised = normalised});
      }
    }
    return best_variant(reading, layouts, lead);
  }

  std::size_t best_of_all_families(std::size_t best_of_favourites) {
    std::vector<std::size_t> bests{best_of_favourites};
    for (const std::string& family : head_families()) {
      if (family == head(favourite_).summary.family) continue;
      const std::optional<std::size_t> reading = reading_of({.family = family});
      if (reading && head(*reading).summary.family == family)
        bests.push_back(best_of_family(*reading, lead_over_guess));
    }
    return best_among(bests, 1);
  }

  std::optional<std::size_t> with_anchors(std::size_t reading, Anchors anchors) {
    HeadDescription description = description_of(head(reading).summary);
    description.anchors = std::move(anchors);
    return reading_of(description);
  }

  /// All that makes a box but the anchors.
  std::tuple<std::string, std::vector<float>, std::optional<bool>> formula_of(std::size_t reading) const {
    const HeadSummary& summary = head(reading).summary;
    return {summary.family, summary.variances, summary.y_first};
  }

  /// The best reading with each formula, among those with anchors.
  std::vector<std::size_t> starts_for_fit(std::size_t best, std::vector<std::size_t> ranked) {
    std::ranges::stable_sort(ranked, std::greater(), [&](std::size_t reading) { return total(reading).merit; });
    ranked.insert(ranked.begin(), best);
    std::vector<std::size_t> starts;
    for (const std::size_t reading : ranked) {
      const bool is_new =
          std::ranges::none_of(starts, [&](std::size_t start) { return formula_of(start) == formula_of(reading); });
      if (is_new && !head(reading).summary.anchors.empty() && starts.size() < most_fitted) starts.push_back(reading);
    }
    return starts;
  }

  /// Rescales its anchors by `measure_anchor_scale`. Absent if too few objects could be measured.
  std::optional<std::size_t> at_measured_scale(std::optional<std::size_t> reading) {
    // Which box is the cut object's is judged by its size, so each measurement refines the last.
    for (int round = 0; round < scaling_rounds && reading; ++round) {
      const std::optional<Grid::Pair> scale = measure_anchor_scale(trial_, *reading, scaling_);
      if (!scale) return std::nullopt;
      reading = with_anchors(*reading, scaled_anchors(head(*reading).summary.anchors, (*scale)[0], (*scale)[1]));
      if (std::abs(std::log((*scale)[0] * (*scale)[1])) / 2 < std::log(widest_scale_error)) break;
    }
    return reading;
  }

  /// Sets that differ mostly in scale behave nearly alike, so the one nearest to the measured scale is taken.
  std::size_t nearest_published(std::size_t best, std::size_t measured, const std::vector<std::size_t>& rivals) {
    const auto distance = [&](std::size_t reading) {
      const bool is_close_rival = formula_of(reading) == formula_of(best) && total(reading).passes() &&
                                  total(reading).merit > close_merit * total(best).merit;
      return reading == best || is_close_rival
                 ? distance_between(head(reading).summary.anchors, head(measured).summary.anchors)
                 : INFINITY;
    };
    const std::size_t nearest = *std::ranges::min_element(rivals, {}, distance);
    return distance(nearest) < distance(best) ? nearest : best;
  }

  /// The reading whose anchors the images bear out: `best`, another of the published `rivals`, or a fit.
  std::size_t with_checked_anchors(std::size_t best, const std::vector<std::size_t>& rivals) {
    const bool passes = total(best).passes();
    const bool is_settled =
        !detector_.head_description.anchors.empty() || (passes && head(best).summary.anchors.empty());
    const std::vector<std::size_t> starts = starts_for_fit(best, rivals);
    if (is_settled || starts.empty() || total(starts.front()).objects < fewest_objects_to_fit) return best;
    std::vector<std::size_t> fits;
    for (auto start = starts.begin(); Anchors& anchors : fit_proportions(trial_, starts, scaling_)) {
      std::optional<std::size_t> fit = with_anchors(*start++, scaled_anchors(std::move(anchors), 1, 1));
      // Boxes of the wrong scale lose merit, and where nothing passes the scale may be far off.
      if (!passes) fit = at_measured_scale(fit);
      if (fit) fits.push_back(*fit);
    }
    if (fits.empty()) return best;
    const std::size_t fit = best_among(fits, 1);
    if (!passes) return total(fit).passes() ? fit : best;
    const bool is_better = total(fit).merit > least_fit_lead * total(best).merit;
    const std::optional<std::size_t> measured = at_measured_scale(is_better ? fit : best);
    if (!measured || !total(*measured).passes()) return best;
    const std::size_t nearest = nearest_published(best, *measured, rivals);
    const double error = distance_between(head(nearest).summary.anchors, head(*measured).summary.anchors);
    return is_better || error > std::log(widest_scale_error) ? *measured : nearest;
  }

  const DetectorModel& detector_;
  Trial& trial_;
  std::size_t favourite_;
  Preprocess scaling_;
  std::size_t count_ = 0;  ///< The images that all readings are compared on.
  std::optional<Tensors> blank_;
  std::vector<std::pair<HeadDescription, std::size_t>> readings_;
  std::vector<std::size_t> tried_;
};

}  // namespace

HeadChoice choose_head(const DetectorModel& detector, Trial& trial, const std::vector<Preprocess>& scalings) {
  HeadSearch search(detector, trial);
  const HeadChoice first = search.under(scalings.front(), true);
  for (const Preprocess& scaling : std::span(scalings).subspan(first.scaling ? scalings.size() : 1)) {
    // Another family under a scaling of like magnitude would have passed under the first too.
    const bool is_unlike = !conventions::same_magnitude(scaling, scalings.front());
    if (const HeadChoice other = search.under(scaling, is_unlike); other.scaling) return other;
  }
  return first;
}

}  // namespace detquant
