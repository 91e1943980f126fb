#include "metrics/bootstrap.hpp"

#include <algorithm>

#include "core/random.hpp"
#include "metrics/precision.hpp"

namespace detquant {
namespace {

constexpr std::size_t redraws = 1000;  // Leaves 25 in each tail of the 95% interval.

/// How often each image comes up when as many are drawn as there are, with replacement.
std::vector<int> redraw(std::size_t images, std::uint64_t seed) {
  Random random(seed);
  std::vector<int> weights(images);
  for (std::size_t drawn = 0; drawn < images; ++drawn) ++weights[random.below(images)];
  return weights;
}

}  // namespace

Interval map_difference(const std::vector<GroundTruths>& ground_truths, const std::vector<Detections>& first,
                        const std::vector<Detections>& second, const Workers& workers, Overlap kind) {
  // Matching happens within an image, so a redraw changes only how much each match weighs.
  const std::vector<ClassMatches> first_matches = match_detections(ground_truths, first, coco_rules(kind));
  const std::vector<ClassMatches> second_matches = match_detections(ground_truths, second, coco_rules(kind));
  const auto difference = [&](ImageWeights weights) -> std::optional<double> {
    const auto before = mean_average_precision(first_matches, weights);
    const auto after = mean_average_precision(second_matches, weights);
    if (!before || !after) return std::nullopt;
    return mean_of(*after) - mean_of(*before);
  };
  const std::optional<double> measured = difference({});
  if (!measured) return {};

  std::vector<std::optional<double>> draws(redraws);
  workers.for_each(redraws, [&](std::size_t index) { draws[index] = difference(redraw(ground_truths.size(), index)); });
  std::erase(draws, std::nullopt);
  std::ranges::sort(draws);
  const std::size_t tail = draws.size() / 40;  // 2.5% on each side
  return {*measured, *draws[tail], *draws[draws.size() - 1 - tail]};
}

}  // namespace detquant
