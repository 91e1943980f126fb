#include "detector/trial/behaviour.hpp"

#include <algorithm>
#include <cmath>

namespace detquant {
namespace {

/// A proposal under this may only confirm another, since it may well vanish from the next view.
constexpr float least_tested_score = 0.2F;
/// As a share of a box's side: how far another's centre may lie for both to mean one object.
constexpr double centre_tolerance = 0.25;
/// Boxes that overlap by more are of one object, as in NMS.
constexpr double one_object_iou = 0.45;
constexpr double same_box_iou = 0.7;  // Stricter: the box itself must come again.
/// Even a face at the edge has this much of its box in the picture.
constexpr double least_inside_share = 0.4;
/// So that one crowded image, or one full of noise, is not all the evidence.
constexpr std::size_t most_objects_counted = 5;
constexpr std::size_t most_objects_recurring = 20;

// On everyday photos, right readings of real models overlap by 0.65 to 0.95 and find 0.6 or more again. Wrong layouts
// find under 0.25, and anchors of another model overlap by under 0.5. Between those, merit ranks the readings.
constexpr double passing_overlap = 0.62;
constexpr double failing_overlap = 0.5;
constexpr double passing_found_share = 0.4;
constexpr double failing_found_share = 0.2;
/// Logits that are misread as distances give boxes of a fixed size in cells, whose shrinking is about 0.
constexpr double least_shrinking = 0.25;
/// Key points or mask coefficients that are misread as classes give each box many high scores.
constexpr double least_purity = 0.5;
/// One faint object can pass a reading, but a sound model may lose several from the other views by chance.
constexpr double fewest_objects_to_pass = 0.3;
constexpr double fewest_objects_to_misfit = 1.5;
constexpr double fewest_objects_to_vanish = 4;

/// The mean IoU of a proposal with those that share its centre, by their scores. Absent if there is none.
std::optional<double> overlap_with(const Proposal& proposal, const Proposals& company) {
  double weight = 0;
  double overlap = 0;
  for (const Proposal& other : company) {
    if (&other == &proposal || !share_centre(proposal, other)) continue;
    weight += other.score * other.score;
    overlap += other.score * other.score * iou(proposal.box, other.box);
  }
  return weight > 0 ? std::optional(overlap / weight) : std::nullopt;
}

/// Boxes that are all far too large agree as well as right ones, but do not stay within the picture.
double share_inside(const Box& box, Size input) {
  const Box frame{0, 0, static_cast<double>(input.width), static_cast<double>(input.height)};
  return box.side(0) > 0 && box.side(1) > 0 ? intersection(box, frame) / box.area() : 0;
}

/// The best in another view that stands for the same object. A head without sizes need only touch it.
const Proposal* counterpart_in(const Proposals& view, const Proposal& proposal, bool has_sizes) {
  const auto found = std::ranges::find_if(view, [&](const Proposal& other) {
    return has_sizes ? share_centre(proposal, other)
                     : other.label == proposal.label && iou(other.box, proposal.box) > 0;
  });
  return found == view.end() ? nullptr : &*found;
}

double recurrence_in(const Proposals& view, const Proposal& object, bool has_sizes) {
  const auto again = std::ranges::find_if(view, [&](const Proposal& other) {
    return other.label == object.label && iou(other.box, object.box) > (has_sizes ? same_box_iou : 0);
  });
  return again == view.end() ? 0 : object.score * again->score;
}

/// Both boxes are mapped back to the input, so one that did not shrink with its picture has grown.
double shrinking_between(const Box& own, const Box& from_smaller) {
  const double growth = std::log(from_smaller.area() / own.area()) / 2;
  return std::isfinite(growth) ? std::clamp(1 + growth / std::log(smaller_view.scale), -0.5, 2.5) : 0;
}

/// Over its own view and the others.
double mean_agreement(const Proposal& proposal, const std::array<const Proposals*, 3>& views) {
  double sum = 0;
  int count = 0;
  for (const Proposals* view : views) {
    if (const std::optional<double> overlap = overlap_with(proposal, *view))
      std::tie(sum, count) = std::pair(sum + *overlap, count + 1);
  }
  return count > 0 ? sum / count : 0;
}

}  // namespace

Behaviour& Behaviour::operator+=(const Behaviour& other) {
  for (const auto sum : {&Behaviour::objects, &Behaviour::weight, &Behaviour::found, &Behaviour::shrunk,
                         &Behaviour::shrinking, &Behaviour::overlap, &Behaviour::purity, &Behaviour::merit})
    this->*sum += other.*sum;
  for (const auto& [label, amount] : other.recurrence) recurrence[label] += amount;
  return *this;
}

double Behaviour::total_recurrence() const {
  double total = 0;
  for (const auto& [label, amount] : recurrence) total += amount;
  return total;
}

bool Behaviour::passes() const {
  return objects >= fewest_objects_to_pass && found_share() >= passing_found_share &&
         mean_overlap() >= passing_overlap && mean_shrinking() >= least_shrinking && purity >= least_purity * weight;
}

bool Behaviour::fails() const {
  const bool keep_their_size = mean_shrinking() < least_shrinking && mean_overlap() < passing_overlap;
  const bool misfits = (found > 0 && mean_overlap() < failing_overlap) || purity < least_purity * weight;
  return (objects >= fewest_objects_to_misfit && misfits) ||
         (objects >= fewest_objects_to_vanish && (found_share() < failing_found_share || keep_their_size));
}

bool share_centre(const Proposal& one, const Proposal& other) {
  const auto is_close = [&](int axis) {
    return std::abs(one.box.centre(axis) - other.box.centre(axis)) <= centre_tolerance * one.box.side(axis);
  };
  return one.label == other.label && is_close(0) && is_close(1);
}

Proposals objects_among(const Proposals& proposals) {
  Proposals objects;
  for (const Proposal& proposal : proposals) {
    const auto covers = [&](const Proposal& object) {
      return share_centre(object, proposal) || iou(object.box, proposal.box) > one_object_iou;
    };
    if (objects.size() < most_objects_recurring && std::ranges::none_of(objects, covers)) objects.push_back(proposal);
  }
  return objects;
}

Behaviour behaviour_of(const Proposals& own, const Proposals& smaller, const Proposals& mirror, const Head& head,
                       Size input) {
  Behaviour sums;
  for (std::size_t rank = 0; const Proposal& object : objects_among(own)) {
    if (rank++ < most_objects_counted && object.score >= least_tested_score) sums.objects += object.score;
    for (const Proposals* view : {&smaller, &mirror})
      sums.recurrence[object.label] += recurrence_in(*view, object, head.has_sizes) / 2;
  }
  for (const Proposal& proposal : own) {
    if (proposal.score < least_tested_score) break;
    const double weight = std::pow(proposal.score, 4);
    sums.weight += weight;
    sums.purity += weight * proposal.purity;
    const double inside = share_inside(proposal.box, input);
    const double agreement =
        head.has_sizes ? mean_agreement(proposal, {&own, &smaller, &mirror}) * std::sqrt(inside) : 1;
    for (const Proposals* view : {&smaller, &mirror}) {
      const Proposal* again = inside >= least_inside_share ? counterpart_in(*view, proposal, head.has_sizes) : nullptr;
      if (!again) continue;
      sums.found += weight / 2;
      const double overlap = head.has_sizes ? iou(proposal.box, again->box) : 1;
      sums.overlap += weight / 2 * overlap;
      // A high power, since anchors that are a tenth off cost only a few hundredths of overlap.
      sums.merit += std::sqrt(weight) / 2 * proposal.purity * std::pow(agreement * overlap, 2);
      if (view != &smaller || !head.has_sizes) continue;
      sums.shrunk += weight;
      sums.shrinking += weight * shrinking_between(proposal.box, again->box);
    }
  }
  return sums;
}

}  // namespace detquant
