#include "detector/trial/fit_anchors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace detquant {
namespace {

/// An object that shrinks passes from level to level, which ties their anchors together.
constexpr View fitted_views[] = {{}, mirrored_view, smaller_view, {.scale = 0.45, .left = 0.1, .top = 0.5}};
/// For each view. The proposals after these mostly have low scores.
constexpr std::size_t most_proposals_fitted = 80;
/// Each round pairs the proposals anew, with better anchors.
constexpr int fitting_rounds = 6;
constexpr int sweeps_a_round = 300;  // Gauss-Seidel converges slowly, but the system is tiny.
/// In the logarithm of a size. A pair that differs by far more is probably of two objects.
constexpr double usual_misfit = 0.15;
/// Damping, so that an anchor that is hardly ever used stays put. It is a thousandth of one confident pair's weight.
constexpr double idle_weight = 1e-3;
constexpr std::size_t objects_cut_an_image = 2;  // Each takes two more runs of the model.
constexpr float least_cut_score = 0.3F;          // The edges of a doubtful box say little.
constexpr std::size_t fewest_cuts = 5;           // The median of five survives two outliers.

/// For each anchor, the logarithms of what its width and height are multiplied by.
using Factors = std::vector<std::array<double, 2>>;

/// Which anchor each row of a head uses, and what other anchors would make of its box.
class AnchorRows {
 public:
  AnchorRows(const Proposer& proposer, std::size_t reading) : head_(proposer.head(reading).summary) {
    Grid numbered = *proposer.grid(reading);
    for (const std::size_t level : numbered.by_stride()) {
      for (Grid::Pair& anchor : numbered.levels[level].anchors) anchor[0] = static_cast<float>(count_++);
    }
    table_ = numbered.table();
  }

  std::size_t count() const { return count_; }
  std::size_t anchor(const Proposal& proposal) const { return static_cast<std::size_t>(entry(proposal, 4)); }
  double stride(const Proposal& proposal, int axis) const { return entry(proposal, 2 + axis); }

  /// The point that stays where it is when the anchor grows. An offset from a prior grows with it, and YOLO's does not.
  double pivot(const Proposal& proposal, const View& view, Size input, int axis) const {
    if (head_.variances.empty()) return proposal.box.centre(axis);
    const auto place = [&](int along) {
      return (entry(proposal, along) + *head_.cell_offset) * stride(proposal, along);
    };
    return view.restore({place(0), place(1), place(0), place(1)}, input).centre(axis);
  }

  Proposal resized(Proposal proposal, const View& view, Size input, const Factors& factors) const {
    const std::array pivots{pivot(proposal, view, input, 0), pivot(proposal, view, input, 1)};
    const auto moved = [&](double edge, int axis) {
      return pivots[axis] + (edge - pivots[axis]) * std::exp(factors[anchor(proposal)][axis]);
    };
    const Box& box = proposal.box;
    proposal.box = {moved(box.left, 0), moved(box.top, 1), moved(box.right, 0), moved(box.bottom, 1)};
    return proposal;
  }

  Anchors anchors(const Factors& factors) const {
    Anchors all = head_.anchors;
    for (std::size_t side = 0; std::vector<float>& level : all) {
      for (float& size : level) {
        size *= static_cast<float>(std::exp(factors[side / 2][side % 2]));
        ++side;
      }
    }
    return all;
  }

 private:
  double entry(const Proposal& proposal, int column) const { return table_.values<float>()[6 * proposal.row + column]; }

  const HeadSummary& head_;
  std::size_t count_ = 0;
  Tensor table_;
};

/// Weighted least squares for differences between the factors of pairs of anchors, along one axis.
class Differences {
 public:
  explicit Differences(std::size_t anchors) : weights_(anchors, std::vector<double>(anchors)), pulls_(anchors) {}

  void add(std::size_t one, std::size_t other, double difference, double weight) {
    weights_[one][other] += weight;
    weights_[other][one] += weight;
    pulls_[one] += weight * difference;
    pulls_[other] -= weight * difference;
  }

  /// By Gauss-Seidel.
  std::vector<double> solve() const {
    std::vector<double> steps(pulls_.size());
    for (int sweep = 0; sweep < sweeps_a_round; ++sweep) {
      for (std::size_t anchor = 0; anchor < steps.size(); ++anchor) {
        const std::vector<double>& row = weights_[anchor];
        steps[anchor] = std::transform_reduce(row.begin(), row.end(), steps.begin(), pulls_[anchor]) /
                        std::reduce(row.begin(), row.end(), idle_weight);
      }
    }
    return steps;
  }

 private:
  std::vector<std::vector<double>> weights_;
  std::vector<double> pulls_;
};

/// For each image, then for each view.
using Sightings = std::vector<std::vector<Proposals>>;

void add_pairs(const Proposals& seen, const AnchorRows& rows, double misfit, std::array<Differences, 2>& sums) {
  for (const Proposal& one : seen) {
    for (const Proposal& other : std::span(seen).first(&one - seen.data())) {
      if (rows.anchor(one) == rows.anchor(other) || !(share_centre(one, other) || share_centre(other, one))) continue;
      const std::array gaps{std::log(other.box.side(0) / one.box.side(0)),
                            std::log(other.box.side(1) / one.box.side(1))};
      const double weight =
          std::pow(one.score * other.score, 2) / (1 + std::pow(std::hypot(gaps[0], gaps[1]) / misfit, 2));
      for (const int axis : {0, 1}) {
        if (weight > 0) sums[axis].add(rows.anchor(one), rows.anchor(other), gaps[axis], weight);
      }
    }
  }
}

Anchors fit_to(const Sightings& sightings, const AnchorRows& rows, Size input) {
  Factors factors(rows.count());
  for (int round = 0; round < fitting_rounds; ++round) {
    std::array sums{Differences(rows.count()), Differences(rows.count())};
    for (const std::vector<Proposals>& views : sightings) {
      Proposals seen;
      for (std::size_t view = 0; view < views.size(); ++view) {
        for (const Proposal& proposal : views[view])
          seen.push_back(rows.resized(proposal, fitted_views[view], input, factors));
      }
      // At first the anchors themselves are far off, so no pair can be told for an outlier.
      add_pairs(seen, rows, usual_misfit * std::exp2(fitting_rounds - 1 - round), sums);
    }
    for (const int axis : {0, 1}) {
      const std::vector<double> steps = sums[axis].solve();
      const double mean = std::reduce(steps.begin(), steps.end()) / steps.size();
      for (std::size_t anchor = 0; anchor < steps.size(); ++anchor) factors[anchor][axis] += steps[anchor] - mean;
    }
  }
  return rows.anchors(factors);
}

/// Shifts the input until the object's centre lies on its far edge, and sees how far the box then reaches.
std::optional<double> factor_from_cut(const Trial& trial, std::size_t reading, const Preprocess& preprocess,
                                      const NumberedImage& image, const Proposal& object, int axis) {
  const Size input = preprocess.size;
  const double side = axis == 0 ? input.width : input.height;
  const double edge = std::round(object.box.centre(axis));
  const View cut{.left = axis == 0 ? 1 - edge / side : 0, .top = axis == 1 ? 1 - edge / side : 0};
  const Proposals found = trial.proposer.propose(image, cut, preprocess, {reading}).front();
  const auto half = std::ranges::find_if(found, [&](const Proposal& other) {
    const double aside = std::abs(other.box.centre(1 - axis) - object.box.centre(1 - axis));
    // What is left is smaller than the whole, and a neighbour that is not cut lies further in.
    return other.label == object.label && other.score >= least_cut_score && aside < object.box.side(1 - axis) / 3 &&
           other.box.side(axis) < object.box.side(axis) && edge - other.box.centre(axis) < object.box.side(axis);
  });
  if (half == found.end()) return std::nullopt;
  const double pivot = AnchorRows(trial.proposer, reading).pivot(*half, cut, input, axis);
  const double factor = (edge - pivot) / (half->box.centre(axis) + half->box.side(axis) / 2 - pivot);
  return factor > 0 && std::isfinite(factor) ? std::optional(factor) : std::nullopt;
}

}  // namespace

std::vector<Anchors> fit_proportions(const Trial& trial, const std::vector<std::size_t>& readings,
                                     const Preprocess& preprocess) {
  std::vector sightings(readings.size(), Sightings(trial.size()));
  trial.workers.for_each("Fitting anchors", trial.size(), [&](std::size_t image) {
    const NumberedImage input = trial.input(image, preprocess);
    for (const View& view : fitted_views) {
      for (auto reading = sightings.begin();
           Proposals& found : trial.proposer.propose(input, view, preprocess, readings)) {
        found.resize(std::min(found.size(), most_proposals_fitted));
        (*reading++)[image].push_back(std::move(found));
      }
    }
  });
  std::vector<Anchors> fitted;
  for (const std::size_t reading : readings)
    fitted.push_back(fit_to(sightings[fitted.size()], AnchorRows(trial.proposer, reading), preprocess.size));
  return fitted;
}

std::optional<Grid::Pair> measure_anchor_scale(const Trial& trial, std::size_t reading, const Preprocess& preprocess) {
  std::vector<std::array<std::vector<double>, 2>> by_image(trial.size());
  trial.workers.for_each("Fitting anchors", trial.size(), [&](std::size_t image) {
    const NumberedImage input = trial.input(image, preprocess);
    Proposals objects = objects_among(trial.proposer.propose(input, {}, preprocess, {reading}).front());
    std::erase_if(objects, [](const Proposal& object) { return object.score < least_cut_score; });
    objects.resize(std::min(objects.size(), objects_cut_an_image));
    for (const Proposal& object : objects) {
      for (const int axis : {0, 1}) {
        if (const auto factor = factor_from_cut(trial, reading, preprocess, input, object, axis))
          by_image[image][axis].push_back(*factor);
      }
    }
  });
  Grid::Pair scale{};
  for (const int axis : {0, 1}) {
    std::vector<double> factors;
    for (const auto& image : by_image) factors.insert(factors.end(), image[axis].begin(), image[axis].end());
    if (factors.size() < fewest_cuts) return std::nullopt;
    std::ranges::sort(factors);
    scale[axis] = static_cast<float>(factors[factors.size() / 2]);
  }
  return scale;
}

}  // namespace detquant
