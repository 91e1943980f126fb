#include "diagnose/boxes/label_mistakes.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "graph/operators.hpp"

namespace detquant {
namespace {

constexpr float sure_score = 0.4F;     ///< Above the usual threshold of 0.25, so that few are false.
constexpr double on_object_iou = 0.5;  ///< The overlap that mAP50 counts as a match.
/// Under these counts, chance could explain what follows.
constexpr std::size_t fewest_pairs = 10;
constexpr std::size_t fewest_sure = 15;
constexpr std::size_t fewest_pairs_of_a_class = 3;
constexpr std::size_t fewest_mistaken_classes = 3;
/// A sound model puts over half of its sure boxes on labelled objects, and gives nine in ten of those their class.
/// Large boxes land on the objects of another photo about one time in twenty.
constexpr double least_placed_share = 0.12;
constexpr double least_agreeing_share = 0.2;
constexpr double most_mistaken_share = 0.6;

struct Pairings {
  std::size_t sure = 0;  ///< Detections of classes that the labels have.
  std::size_t objects = 0;
  std::size_t pairs = 0;
  std::map<int, std::map<int, std::size_t>> classes;  ///< By the label's class, and then by the detection's.
  std::map<int, std::size_t> shifts;                  ///< By how much higher the label's class is.
};

Pairings pair_with_objects(const std::vector<GroundTruths>& ground_truths, const std::vector<Detections>& found) {
  Pairings counts;
  std::set<int> labelled;
  for (const GroundTruths& image : ground_truths) {
    counts.objects += image.size();
    for (const GroundTruth& object : image) labelled.insert(object.label);
  }
  for (std::size_t image = 0; image < found.size(); ++image) {
    for (const Detection& detection : found[image]) {
      if (detection.score < sure_score) break;
      counts.sure += labelled.count(detection.label);
      // An object of its own class comes first, since a rider and a horse may have nearly one box.
      const auto fit = [&](const GroundTruth& object) {
        const double overlap = object.crowd ? 0 : iou(object.box, detection.box);
        return overlap < on_object_iou ? 0 : overlap + (object.label == detection.label ? 1 : 0);
      };
      const auto best = std::ranges::max_element(ground_truths[image], {}, fit);
      if (best == ground_truths[image].end() || fit(*best) == 0) continue;
      ++counts.pairs;
      ++counts.classes[best->label][detection.label];
      ++counts.shifts[best->label - detection.label];
    }
  }
  return counts;
}

/// One common class, such as people, may well be in its place when all the others are not.
bool has_other_classes(Pairings& counts) {
  std::size_t judged = 0;
  std::size_t mistaken = 0;
  for (auto& [label, given] : counts.classes) {
    const std::size_t commonest = std::ranges::max_element(given, {}, [](auto entry) { return entry.second; })->second;
    if (commonest < fewest_pairs_of_a_class) continue;
    ++judged;
    mistaken += given[label] < least_agreeing_share * commonest ? 1 : 0;
  }
  return (counts.pairs >= fewest_pairs && counts.shifts[0] < least_agreeing_share * counts.pairs) ||
         (mistaken >= fewest_mistaken_classes && mistaken > most_mistaken_share * judged);
}

}  // namespace

void check_labels_belong(const std::filesystem::path& labels, const LabelledImages& data,
                         const std::vector<Detections>& found, const DetectorModel& detector) {
  if (found.empty()) return;
  Pairings counts = pair_with_objects(data.ground_truths, found);
  // Rounding can wreck a model's boxes in ways that no trial sees, and then its low mAP is real.
  const bool is_sound = detector.head->summary.confirmed && std::ranges::none_of(detector.source.nodes, is_qdq);
  const std::size_t expected = std::min(counts.sure, counts.objects);
  if (expected >= fewest_sure && counts.pairs < least_placed_share * expected) {
    if (!is_sound) return;
    fail(
        "{}: these labels cannot be for these images: only {} of the model's {} sure detections lie on a labelled "
        "object",
        labels.string(), counts.pairs, counts.sure);
  }
  if (2 * counts.pairs < expected || !has_other_classes(counts)) return;
  const auto [shift, shifted] = *std::ranges::max_element(counts.shifts, {}, [](auto entry) { return entry.second; });
  if (shift != 0 && shifted > most_mistaken_share * counts.pairs) {
    fail("{}: its classes are counted from {}, and the model's from 0: the boxes match, but {} of {} are off by that",
         labels.string(), shift, shifted, counts.pairs);
  }
  fail(
      "{}: its classes are not in the model's order: the boxes match, but only {} of {} have the same class. Name both "
      "sides' classes: the model's with --names, and those of YOLO files in a classes.txt beside them",
      labels.string(), counts.shifts[0], counts.pairs);
}

}  // namespace detquant
