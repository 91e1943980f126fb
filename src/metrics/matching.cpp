#include "metrics/matching.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>

#include "core/fail.hpp"

namespace detquant {
namespace {

enum class Outcome { false_alarm, hit, ignored };

struct Judged {
  float score = 0;
  RankedDetection place;
  std::array<Outcome, iou_levels> outcomes{};
};

/// What one image holds of one class.
struct Group {
  GroundTruths objects;
  Detections detections;
};

/// The very doubles of numpy.linspace(0.5, 0.95, 10): an overlap can fall exactly on one.
constexpr std::array<double, iou_levels> thresholds{0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.8999999999999999,
                                                    0.95};

bool in_range(double area, const MatchRules& rules) { return area >= rules.least_area && area <= rules.most_area; }

bool counts(const GroundTruth& object, const MatchRules& rules) {
  return !object.crowd && is_labelled(object, rules.overlap) && in_range(object.area, rules);
}

/// The free object in [begin, end) that overlaps most, and the last such on a tie.
std::optional<std::size_t> best_object(const std::vector<double>& overlaps, const std::vector<bool>& taken,
                                       std::size_t begin, std::size_t end, double threshold) {
  std::optional<std::size_t> best;
  for (std::size_t index = begin; index < end; ++index) {
    if (!taken[index] && overlaps[index] >= (best ? overlaps[*best] : threshold)) best = index;
  }
  return best;
}

void judge(Group group, std::size_t image, const MatchRules& rules, std::vector<Judged>& results) {
  auto& [objects, detections] = group;
  const auto others =
      std::ranges::stable_partition(objects, [&](const GroundTruth& object) { return counts(object, rules); });
  const std::size_t counted = objects.size() - others.size();
  std::ranges::stable_sort(detections, std::greater(), &Detection::score);

  std::array<std::vector<bool>, iou_levels> taken;
  taken.fill(std::vector<bool>(objects.size()));
  std::vector<double> overlaps(objects.size());
  for (std::size_t rank = 0; rank < std::min(detections.size(), rules.most_detections); ++rank) {
    const Box& box = detections[rank].box;
    std::ranges::transform(objects, overlaps.begin(), [&](const GroundTruth& object) {
      return overlap_of(detections[rank], object, rules.overlap);
    });
    Judged& result = results.emplace_back(Judged{detections[rank].score, {image, rank}});
    for (std::size_t level = 0; level < iou_levels; ++level) {
      auto object = best_object(overlaps, taken[level], 0, counted, thresholds[level]);
      if (!object) object = best_object(overlaps, taken[level], counted, objects.size(), thresholds[level]);
      if (object) {
        taken[level][*object] = !objects[*object].crowd;
        result.outcomes[level] = *object < counted ? Outcome::hit : Outcome::ignored;
      } else {
        result.outcomes[level] = in_range(box.area(), rules) ? Outcome::false_alarm : Outcome::ignored;
      }
    }
  }
}

void add_ranking(std::vector<Judged> judged, ClassMatches& result) {
  std::ranges::stable_sort(judged, std::greater(), &Judged::score);
  for (std::size_t position = 0; position < judged.size(); ++position) {
    result.ranking.push_back(judged[position].place);
    for (std::size_t level = 0; level < iou_levels; ++level) {
      const Outcome outcome = judged[position].outcomes[level];
      if (outcome != Outcome::false_alarm) result.matches[level].push_back({position, outcome == Outcome::ignored});
    }
  }
}

}  // namespace

std::vector<ClassMatches> match_detections(const std::vector<GroundTruths>& ground_truths,
                                           const std::vector<Detections>& detections, const MatchRules& rules) {
  if (ground_truths.size() != detections.size()) {
    fail("there are labels for {} images but detections for {}", ground_truths.size(), detections.size());
  }
  std::map<int, std::vector<std::size_t>> object_images;
  std::map<int, std::vector<Judged>> judged;
  for (std::size_t image = 0; image < ground_truths.size(); ++image) {
    std::map<int, Group> groups;
    for (const GroundTruth& object : ground_truths[image]) {
      groups[object.label].objects.push_back(object);
      if (counts(object, rules)) object_images[object.label].push_back(image);
    }
    for (const Detection& detection : detections[image]) groups[detection.label].detections.push_back(detection);
    for (auto& [label, group] : groups) judge(std::move(group), image, rules, judged[label]);
  }
  std::vector<ClassMatches> classes;
  for (auto& [label, images] : object_images) {
    add_ranking(std::move(judged[label]), classes.emplace_back(ClassMatches{label, std::move(images)}));
  }
  return classes;
}

}  // namespace detquant
