#include "metrics/coco.hpp"

#include "metrics/precision.hpp"

namespace detquant {

CocoScore coco_score(const std::vector<GroundTruths>& ground_truths, const std::vector<Detections>& detections) {
  // Positions among the IoU thresholds 0.50, 0.55 ... 0.95.
  constexpr std::size_t at_iou_50 = 0;
  constexpr std::size_t at_iou_75 = 5;
  CocoScore score;
  CocoFigures& figures = score.figures;

  const std::vector<ClassMatches> all = match_detections(ground_truths, detections);
  if (const auto precision = mean_average_precision(all)) {
    figures.map = mean_of(*precision);
    figures.map50 = (*precision)[at_iou_50];
    figures.map75 = (*precision)[at_iou_75];
  }
  figures.mar1 = mean_average_recall(all, 1);
  figures.mar10 = mean_average_recall(all, 10);
  figures.mar100 = mean_average_recall(all, 100);
  for (const ClassMatches& matches : all) {
    const ByThreshold precision = average_precision(matches).value_or(ByThreshold{});
    score.classes.push_back({.index = matches.label,
                             .objects = matches.object_images.size(),
                             .map = mean_of(precision),
                             .map50 = precision[at_iou_50]});
  }

  const auto score_size = [&](const MatchRules& rules, std::optional<double>& map, std::optional<double>& mar) {
    const std::vector<ClassMatches> of_size = match_detections(ground_truths, detections, rules);
    if (const auto precision = mean_average_precision(of_size)) map = mean_of(*precision);
    mar = mean_average_recall(of_size, 100);
  };
  score_size({.most_area = 32 * 32}, figures.map_small, figures.mar_small);
  score_size({.least_area = 32 * 32, .most_area = 96 * 96}, figures.map_medium, figures.mar_medium);
  score_size({.least_area = 96 * 96}, figures.map_large, figures.mar_large);
  return score;
}

std::optional<TaskScore> task_score(const std::vector<GroundTruths>& ground_truths,
                                    const std::vector<Detections>& detections, Overlap kind) {
  const auto precision = mean_average_precision(match_detections(ground_truths, detections, coco_rules(kind)));
  if (!precision) return std::nullopt;
  return TaskScore{.map = mean_of(*precision), .map50 = precision->front()};
}

}  // namespace detquant
