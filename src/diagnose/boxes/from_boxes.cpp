#include "diagnose/boxes/from_boxes.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "data/images/preprocess_text.hpp"
#include "diagnose/boxes/sighting.hpp"
#include "diagnose/causes/input_mistakes.hpp"
#include "graph/edit.hpp"
#include "passes/storage/fp16.hpp"

namespace detquant {
namespace {

constexpr std::size_t most_sightings = 16;  ///< All candidates of each image are held in memory.
constexpr std::size_t sightings_rerun = 6;  ///< Fewer, since each input mistake reruns the model on them.

/// Runs the source on the first images that the pipeline reported detections for.
struct Lookout {
  const DetectorModel& detector;
  const ImageSet& images;
  const std::vector<Detections>& reported;
  const Workers& workers;
  Readout readout{detector, Readout::Stage::candidates};
  Session session{
      for_accuracy(slice(with_tensors(detector.source, readout.reads()), detector.source.inputs, readout.reads()))};

  std::vector<Sighting> look(const Preprocess& preprocess, std::size_t most) const {
    std::vector<std::size_t> chosen;
    for (std::size_t index = 0; index < images.size() && chosen.size() < most; ++index) {
      if (!reported[index].empty()) chosen.push_back(index);
    }
    std::vector<Sighting> sightings(chosen.size());
    workers.for_each("Trying mistakes", sightings.size(), [&](std::size_t index) {
      const NumberedImage image = detector.input.load(images[chosen[index]]);
      sightings[index] = {{image.width, image.height},
                          reported[chosen[index]],
                          readout.read(session.run(detector.input.feed({&image, 1}, preprocess)))};
    });
    return sightings;
  }
};

std::vector<InputMistake> mistakes_before_the_model(const Preprocess& right) {
  std::vector<InputMistake> mistakes = input_mistakes(right, false);
  for (const Fit fit : {Fit::letterbox, Fit::corner, Fit::stretch}) {
    Preprocess wrong = right;
    wrong.fit = fit;
    if (fit == right.fit) continue;
    mistakes.insert(mistakes.begin(), {wrong,
                                       {"wrong_letterbox",
                                        fmt::format("images are brought to size by '{}', where the source uses '{}'",
                                                    name_of(fit), name_of(right.fit)),
                                        "Feed the model what the source takes: " + describe(right) +
                                            ". If yours is the right way, say so with --fit"}});
  }
  return mistakes;
}

std::optional<std::pair<BoxFinding, Preprocess>> find_input_mistake(const Lookout& lookout, const Preprocess& right) {
  const double misfit = score_misfit(lookout.look(right, sightings_rerun), true_score);
  std::optional<std::pair<BoxFinding, Preprocess>> best;
  double least = misfit;
  for (const auto& [preprocess, explanation] : mistakes_before_the_model(right)) {
    if (!explains_misfit(0, least)) break;
    const double left = score_misfit(lookout.look(preprocess, sightings_rerun), true_score);
    if (left >= least || !explains_misfit(left, misfit)) continue;
    least = left;
    best = {{explanation,
             fmt::format(
                 "The best scores are {:.3f} from the source's, and {:.3f} from what the source gives for such images",
                 misfit, left)},
            preprocess};
  }
  return best;
}

}  // namespace

std::vector<Finding> diagnose_boxes(const DetectorModel& detector, const Preprocess& preprocess, const ImageSet& images,
                                    const std::vector<Detections>& source, const std::vector<Detections>& reported,
                                    const Workers& workers) {
  std::vector<Finding> findings;
  const auto add = [&](const std::optional<BoxFinding>& found) {
    if (!found) return;
    const auto& [why, evidence] = *found;
    findings.push_back({.cause = why.cause, .message = why.message, .evidence = evidence, .fix = why.fix});
  };
  const Lookout lookout{detector, images, reported, workers};
  std::vector<Sighting> sightings = lookout.look(preprocess, most_sightings);
  if (sightings.empty()) return {};
  Scorer scorer = true_score;
  Preprocess used = preprocess;
  if (const std::optional<ScoreFinding> scores = find_score_mistake(sightings)) {
    add(scores->finding);
    scorer = scores->scorer;
  } else if (const auto input = find_input_mistake(lookout, preprocess)) {
    add(input->first);
    used = input->second;
    sightings = lookout.look(used, most_sightings);
  }
  // A second sigmoid leaves the scores too alike to tell which candidate a box came from.
  if (findings.empty() || findings.front().cause != "double_sigmoid")
    add(find_geometry_mistake(sightings, scorer, used, detector.source));
  add(find_missing_nms(source, reported));
  return findings;
}

}  // namespace detquant
