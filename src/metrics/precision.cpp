#include "metrics/precision.hpp"

#include <algorithm>
#include <numeric>

namespace detquant {
namespace {

struct CurvePoint {
  double recall = 0;
  double precision = 0;
};

/// At each of 101 recalls, the best precision at that recall or above.
double area_under(const std::vector<CurvePoint>& curve) {
  double sum = 0;
  double best = 0;
  auto point = curve.rbegin();
  for (int step = 100; step >= 0; --step) {
    // Not step / 100.0, which differs from pycocotools' levels in the last bit.
    for (; point != curve.rend() && point->recall >= step * 0.01; ++point) best = std::max(best, point->precision);
    sum += best;
  }
  return 100 * sum / 101;
}

}  // namespace

double mean_of(const ByThreshold& figures) { return std::accumulate(figures.begin(), figures.end(), 0.0) / iou_levels; }

std::optional<ByThreshold> average_precision(const ClassMatches& matches, ImageWeights weights) {
  const auto weight_of = [&](std::size_t image) { return weights.empty() ? 1 : weights[image]; };
  double objects = 0;
  for (const std::size_t image : matches.object_images) objects += weight_of(image);
  if (objects == 0) return std::nullopt;

  // With these running totals a curve visits only the matches, which are few among the false alarms.
  std::vector<int> weight_before(matches.ranking.size() + 1);
  for (std::size_t position = 0; position < matches.ranking.size(); ++position) {
    weight_before[position + 1] = weight_before[position] + weight_of(matches.ranking[position].image);
  }
  ByThreshold result{};
  std::vector<CurvePoint> curve;
  for (std::size_t level = 0; level < iou_levels; ++level) {
    curve.clear();
    double hits = 0;
    double ignored = 0;
    for (const Match& match : matches.matches[level]) {
      const int reached = weight_before[match.position + 1];
      const int weight = reached - weight_before[match.position];
      if (match.ignored) {
        ignored += weight;
      } else if (weight > 0) {
        hits += weight;
        curve.push_back({hits / objects, hits / (reached - ignored)});
      }
    }
    result[level] = area_under(curve);
  }
  return result;
}

std::optional<ByThreshold> mean_average_precision(const std::vector<ClassMatches>& classes, ImageWeights weights) {
  ByThreshold sums{};
  int present = 0;
  for (const ClassMatches& matches : classes) {
    if (const auto precision = average_precision(matches, weights)) {
      std::ranges::transform(sums, *precision, sums.begin(), std::plus());
      ++present;
    }
  }
  if (present == 0) return std::nullopt;
  for (double& sum : sums) sum /= present;
  return sums;
}

std::optional<double> mean_average_recall(const std::vector<ClassMatches>& classes, std::size_t most_detections) {
  if (classes.empty()) return std::nullopt;
  double sum = 0;
  for (const ClassMatches& matches : classes) {
    const auto is_hit = [&](const Match& match) {
      return !match.ignored && matches.ranking[match.position].rank_in_image < most_detections;
    };
    for (const auto& at_threshold : matches.matches) {
      sum += static_cast<double>(std::ranges::count_if(at_threshold, is_hit)) / matches.object_images.size();
    }
  }
  return 100 * sum / (classes.size() * iou_levels);
}

}  // namespace detquant
