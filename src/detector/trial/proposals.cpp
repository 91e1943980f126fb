#include "detector/trial/proposals.hpp"

#include <algorithm>
#include <cmath>

namespace detquant {
namespace {

/// A few dozen objects, each seen from a few cells. Decoding no more keeps a trial of many readings quick.
constexpr std::int64_t most_proposals = 200;
/// Under this, a box says little of where an object is.
constexpr float least_proposal_score = 0.1F;
/// A class with this share of the best score counts as a second answer.
constexpr float rival_share = 0.3F;

Proposals proposals_in(const Candidates& candidates) {
  const auto& [boxes, scores, rows, extras] = candidates;
  const std::int64_t classes = scores.shape()[2];
  Proposals found;
  for (std::int64_t index = 0; index < scores.shape()[1]; ++index) {
    const std::span<const float> own = scores.values<float>().subspan(index * classes, classes);
    const auto best = std::ranges::max_element(own);
    const std::span<const float> sides = boxes.values<float>().subspan(index * 4, 4);
    if (!(*best >= least_proposal_score) || !std::isfinite(*best + sides[0] + sides[1] + sides[2] + sides[3])) continue;
    float near_best = 0;
    for (const float score : own) near_best += score > rival_share * *best ? score : 0;
    found.push_back({{sides[0], sides[1], sides[2], sides[3]},
                     std::min(*best, 1.F),
                     static_cast<int>(best - own.begin()),
                     *best / near_best,
                     rows.empty() ? index : rows[0].values<std::int64_t>()[index]});
  }
  std::ranges::stable_sort(found, std::greater(), &Proposal::score);
  found.resize(std::min<std::size_t>(found.size(), most_proposals));
  return found;
}

}  // namespace

std::size_t Proposer::add(Head head) {
  // The output of a model's own NMS or TopK is short already and may have any length, so it gets no limit.
  DecodeGraph decode(detector_, head.reading().decode,
                     head.summary.selection == "none" ? std::optional(most_proposals) : std::nullopt);
  const std::size_t shown_before = shown_.size();
  for (const std::string& tensor : decode.reads()) shown_.insert(tensor);
  if (shown_.size() > shown_before)
    model_.emplace(slice(detector_.graph, detector_.graph.inputs, {shown_.begin(), shown_.end()}));
  readings_.push_back({std::move(head), {std::move(decode), Suppression::none, {.pool_memory = false}}});
  return readings_.size() - 1;
}

const Grid* Proposer::grid(std::size_t reading) const {
  const std::map<std::string, Grid>& grids = readings_[reading].postprocessor.grids();
  return grids.size() == 1 ? &grids.begin()->second : nullptr;
}

std::vector<Proposals> Proposer::propose(const NumberedImage& input, const View& view, const Preprocess& preprocess,
                                         const std::vector<std::size_t>& readings) const {
  const NumberedImage shown{view.of(input), input.number};
  const Tensors outputs = model_->run(detector_.input.feed({&shown, 1}, preprocess));
  std::vector<Proposals> all;
  for (const std::size_t reading : readings) {
    all.push_back(proposals_in(readings_[reading].postprocessor.decode(outputs)));
    for (Proposal& proposal : all.back()) proposal.box = view.restore(proposal.box, preprocess.size);
  }
  return all;
}

}  // namespace detquant
